#include "daemon/version/growing_memory.h"

#include <sys/mman.h>

#include "daemon/device/parallel.h"
#include "daemon/graph/arrays.h"
#include "shm/host_memory.h"

namespace hopd::daemon {
namespace {

constexpr std::uint64_t kHugePageBytes = 2 << 20;
constexpr std::uint64_t kMostGrowth = 32;

// Large memory grows by whole huge pages, since a part of one would be given small pages.
std::uint64_t in_whole_pages(std::uint64_t bytes) {
  return kernels::round_up(bytes, bytes < kHugePageBytes ? kPageBytes : kHugePageBytes);
}

}  // namespace

GrowingMemory::GrowingMemory(shm::Budget& budget, std::uint64_t bytes)
    : budget_(budget), most_bytes_(in_whole_pages(kMostGrowth * bytes)) {
  const std::uint64_t padded = most_bytes_ + kHugePageBytes;
  void* const room = mmap(nullptr, padded, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (room == MAP_FAILED) throw std::bad_alloc();
  mapping_ = {room, [padded](void* start) { munmap(start, padded); }};
  data_ = static_cast<std::byte*>(room) + -reinterpret_cast<std::uintptr_t>(room) % kHugePageBytes;
  madvise(data_, most_bytes_, MADV_HUGEPAGE);
  grow_to(bytes);
}

void GrowingMemory::grow_to(std::uint64_t bytes) {
  bytes = in_whole_pages(bytes);
  if (bytes <= bytes_) return;
  shm::Reservation reservation = reserve_for_graph(budget_, bytes - bytes_);
  const shm::HostMemoryClaim claim(bytes - bytes_);
  if (mprotect(data_ + bytes_, bytes - bytes_, PROT_READ | PROT_WRITE) != 0) throw std::bad_alloc();
  // The claim ends with the first touch, which can take longer than all else that an update does.
  for_each_in_parallel(kernels::divide_up(bytes - bytes_, kHugePageBytes), [&](std::size_t page) {
    const std::uint64_t first = bytes_ + page * kHugePageBytes;
    for (std::uint64_t at = first; at < std::min(first + kHugePageBytes, bytes); at += kPageBytes)
      data_[at] = {};
  });
  reservations_.push_back(std::move(reservation));
  bytes_ = bytes;
}

}  // namespace hopd::daemon
