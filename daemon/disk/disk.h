#pragma once

#include <atomic>
#include <chrono>
#include <mutex>
#include <vector>

#include "daemon/disk/extent_reader.h"
#include "shm/budget.h"

namespace hopd::daemon {

// What all the arrays on disk share: the readers, and the memory for caches. Any thread may call
// it.
class Disk {
 public:
  explicit Disk(const shm::Budget& host_graphs) : host_graphs_(host_graphs) {}

  // As ExtentReader::read.
  void read(int file, std::span<const Extent> extents, const ExtentReader::OnRead& on_read);

  std::chrono::steady_clock::duration time_since_a_read() const {
    return std::chrono::steady_clock::now() - last_read_.load();
  }

  // The most that the cache of an array of `bytes` may hold, if it has `held` now. Caches share
  // half of what the graphs leave of their budget. They reserve none of it, so no load is refused
  // for them.
  std::uint64_t cache_limit(std::uint64_t bytes, std::uint64_t held) const;

  // Each array adds its bytes here while it lives.
  std::atomic<std::uint64_t> array_bytes = 0;

 private:
  const shm::Budget& host_graphs_;
  std::atomic<std::chrono::steady_clock::time_point> last_read_{};
  std::mutex mutex_;
  std::vector<std::unique_ptr<ExtentReader>> idle_readers_;
};

}  // namespace hopd::daemon
