#include "libclient/src/transport/result_arena.h"

#include "shm/segment.h"

namespace hopd::detail {
namespace {

MappedChunk map_chunk(const shm::Descriptor& descriptor, std::size_t size, Device device) {
  if (device.is_cuda()) {
    const shm::GpuSegment segment = shm::map_gpu_segment(device.index(), descriptor, size);
    return {segment.address, {segment.address.get(), segment.size}, device};
  }
  const auto segment =
      std::make_shared<shm::Segment>(shm::Segment::map(descriptor, shm::Access::read_write));
  return {segment, segment->bytes(), device};
}

}  // namespace

std::shared_ptr<Lease> ResultArena::lease(const wire::SampledT& result, Device device,
                                          DaemonSockets& sockets,
                                          std::chrono::milliseconds patience) {
  if (result.slot == 0) return nullptr;
  auto found = chunks_.find(result.chunk);
  if (found == chunks_.end()) {
    try {
      wire::FetchT fetch;
      fetch.chunk = result.chunk;
      const shm::Descriptor descriptor = sockets.fetch(std::move(fetch), patience);
      const auto chunk =
          std::make_shared<MappedChunk>(map_chunk(descriptor, result.chunk_bytes, device));
      found = chunks_.emplace(result.chunk, chunk).first;
    } catch (...) {
      give_back(result);
      throw;
    }
  }
  return std::make_shared<Lease>(result.slot, found->second, returns_);
}

void ResultArena::give_back(const wire::SampledT& result) {
  if (result.slot != 0) returns_->add({.slot = result.slot});
}

}  // namespace hopd::detail
