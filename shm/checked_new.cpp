// Makes a large `new` throw std::bad_alloc if touching its pages would bring on the OOM killer.
// That covers an engine's scratch, a load's counters and a file reader's edges alike.
#include <unistd.h>

#include <cstdlib>

#include "shm/host_memory.h"

namespace {

// The margin in `spare_host_memory` covers smaller allocations.
constexpr std::size_t kLeastChecked = 256 << 10;

void* allocate(std::size_t bytes) {
  void* const memory = std::malloc(bytes > 0 ? bytes : 1);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

}  // namespace

void* operator new(std::size_t bytes) {
  if (bytes < kLeastChecked || !hopd::shm::is_new_checked) return allocate(bytes);
  const hopd::shm::HostMemoryClaim claim(bytes);
  void* const memory = allocate(bytes);
  // Touches the pages now. A vector may fill them much later, and until then they count as free.
  if (claim.is_large_share()) {
    const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    for (std::size_t at = 0; at < bytes; at += page) static_cast<volatile char*>(memory)[at] = 0;
  }
  return memory;
}

void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }
