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
  };

  void add(Entry entry);

  // Removes those whose fences have been reached; with `wait`, waits for all.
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
  void record_stream(CUstream_st* stream);

 private:
  std::uint64_t slot_;
  std::shared_ptr<const MappedChunk> chunk_;
  std::weak_ptr<ReturnedSlots> returns_;
  std::uint64_t generation_;
  std::mutex mutex_;
  std::vector<CUstream_st*> streams_;
};

}  // namespace hopd::detail
