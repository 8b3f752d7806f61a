// How a slot of the result arena finds its way back to the daemon.
#pragma once

#include <hopd/batch.h>

#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "shm/gpu.h"

namespace hopd::detail {

// This process's mapping of one chunk of results.
struct MappedChunk {
  std::shared_ptr<void> owner;
  std::span<std::byte> bytes;
  Device device;
};

// Slots that no array refers to any more. Any thread may add one.
class ReturnedSlots {
 public:
  struct Entry {
    std::uint64_t slot;
    std::shared_ptr<const MappedChunk> chunk;  // Stays mapped for the kernels behind the fences.
    std::vector<shm::GpuFence> fences;
    bool needs_all_streams = false;  // Until `fence_all_streams` has added that fence.
  };

  ReturnedSlots() = default;
  ReturnedSlots(const ReturnedSlots&) = delete;
  ReturnedSlots& operator=(const ReturnedSlots&) = delete;
  ~ReturnedSlots() { fence_all_streams(); }

  void add(Entry entry);

  // Fences all streams for the entries that need it. That would invalidate a CUDA graph capture, so
  // it runs only in the program's own requests, never when a batch is dropped or in the background.
  void fence_all_streams();

  // Removes and returns the slots whose fences have been reached. `wait` waits for the fences.
  std::vector<std::uint64_t> take(bool wait);

 private:
  std::mutex mutex_;
  std::vector<Entry> entries_;
};

// One batch's hold on its slot, shared by its arrays.
class Lease {
 public:
  Lease(std::uint64_t slot, std::shared_ptr<const MappedChunk> chunk,
        std::weak_ptr<ReturnedSlots> returns);
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease();

  const MappedChunk& chunk() const { return *chunk_; }

  // Called once, with the bytes that the caller's arrays lie in.
  void hand_over(std::span<std::byte> arrays);

  void allow_any_stream();
  void fence(CUstream_st* stream);

 private:
  std::uint64_t slot_;
  std::shared_ptr<const MappedChunk> chunk_;
  std::weak_ptr<ReturnedSlots> returns_;
  std::uint64_t generation_;
  std::mutex mutex_;
  bool any_stream_ = false;
  std::vector<shm::GpuFence> fences_;
  std::shared_ptr<void> snapshot_;
};

}  // namespace hopd::detail
