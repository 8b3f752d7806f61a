#include "daemon/disk/disk.h"

#include <algorithm>

#include "shm/host_memory.h"

namespace hopd::daemon {

void Disk::read(int file, std::span<const Extent> extents, const ExtentReader::OnRead& on_read) {
  std::unique_ptr<ExtentReader> reader;
  if (const std::lock_guard lock(mutex_); !idle_readers_.empty()) {
    reader = std::move(idle_readers_.back());
    idle_readers_.pop_back();
  }
  if (!reader) reader = make_extent_reader();
  reader->read(file, extents, [&](std::size_t extent, std::span<const std::byte> bytes) {
    last_read_.store(std::chrono::steady_clock::now(), std::memory_order_relaxed);
    on_read(extent, bytes);
  });
  const std::lock_guard lock(mutex_);
  idle_readers_.push_back(std::move(reader));
}

std::uint64_t Disk::cache_limit(std::uint64_t bytes, std::uint64_t held) const {
  // Samples and trainers need memory too, so the caches leave them this much of the machine's.
  const std::uint64_t left_free = shm::total_host_memory() / 4;
  const std::uint64_t attainable = held + shm::spare_host_memory();
  const std::uint64_t shared = (host_graphs_.limit() - host_graphs_.used()) / 2;
  const auto share =
      static_cast<std::uint64_t>(__uint128_t{shared} * bytes / std::max(array_bytes.load(), bytes));
  return std::min(share, attainable - std::min(attainable, left_free));
}

}  // namespace hopd::daemon
