// Linux grants memory that it lacks, and kills a process when the pages are touched. So large
// allocations ask here first. Every figure respects both the machine and this process's cgroups.
#pragma once

#include <cstdint>
#include <new>
#include <stdexcept>

namespace hopd::shm {

std::uint64_t total_host_memory();

// What is free now, less a margin for small allocations and for the cgroup's other processes.
std::uint64_t spare_host_memory();

class HostMemoryShort : public std::bad_alloc {
 public:
  HostMemoryShort(std::uint64_t wanted, std::uint64_t spare);
  const char* what() const noexcept override { return text_.what(); }

 private:
  std::runtime_error text_;
};

// Sets memory aside from other claims. Hold the claim until the pages have been touched, since only
// then does the kernel count them. Any thread may make one.
class HostMemoryClaim {
 public:
  // Throws HostMemoryShort.
  explicit HostMemoryClaim(std::uint64_t bytes);
  HostMemoryClaim(const HostMemoryClaim&) = delete;
  HostMemoryClaim& operator=(const HostMemoryClaim&) = delete;
  ~HostMemoryClaim();

  // Whether the claim took more than a sixteenth of the spare memory.
  bool is_large_share() const { return is_large_share_; }

 private:
  std::uint64_t bytes_;
  bool is_large_share_ = false;
};

// In a program with checked_new.cpp, a large `new` makes a claim. A thread that could not survive a
// refusal sets this to false.
extern thread_local bool is_new_checked;

}  // namespace hopd::shm
