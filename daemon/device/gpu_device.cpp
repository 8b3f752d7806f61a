#include <fmt/format.h>
#include <hopd/error.h>

#include <mutex>

#include "daemon/device/device.h"
#include "daemon/device/parallel.h"
#include "kernels/cuda/common/runtime.h"
#include "kernels/cuda/cuda_sampler.h"
#include "kernels/cuda/patch.h"
#include "libclient/protocol/text.h"
#include "shm/gpu.h"
#include "shm/segment.h"
#include "shm/spin.h"

namespace hopd::daemon {
namespace {

// Beside a trainer, each burst waits for a time slice of the GPU. Sixteen jobs make that wait a
// small share of the cost, and still end within one slice.
constexpr std::uint32_t kBurstJobs = 16;
// One burst's small kernels and host work hide behind the other burst's large kernels.
constexpr std::uint32_t kBurstsAtOnce = 2;

// This takes some milliseconds. Usual bursts are so short that small jobs need no separate engine.
constexpr std::uint64_t kMostUsualWork = 1 << 26;

// Uses the same driver call as the client. The runtime's would name a MIG instance's whole card.
std::vector<std::uint8_t> uuid_of(int gpu) {
  const shm::GpuUuid uuid = shm::gpu_uuid(gpu);
  return {uuid.begin(), uuid.end()};
}

struct CopiedArray {
  shm::Reservation reservation;
  kernels::DeviceBuffer buffer;
};

struct PinnedArray {
  shm::Reservation reservation;
  kernels::HostPin pin;
};

struct PinnedChunk {
  PinnedChunk(int gpu, std::uint64_t bytes)
      : segment(shm::Segment::create("hopd-results", bytes, shm::Access::read_write)),
        pin(gpu, segment.bytes(), segment.mapping()) {}

  shm::Segment segment;
  kernels::HostPin pin;
};

class GpuDevice final : public Device {
 public:
  GpuDevice(int gpu, const kernels::GpuProperties& properties, const MemoryConfig& memory,
            shm::Budget& pinned)
      : Device({fmt::format("cuda:{}", gpu), properties.name, uuid_of(gpu), kBurstJobs,
                shm::kSpinBesideGpu, kBurstsAtOnce, 0, kMostUsualWork, gpu},
               memory.gpu_graphs.of(properties.memory), memory.gpu_results.of(properties.memory)),
        gpu_(gpu),
        pinned_(pinned) {}

  std::unique_ptr<kernels::Sampler> make_sampler() override {
    return std::make_unique<kernels::CudaSampler>(gpu_);
  }

  std::unique_ptr<kernels::Sampler> make_background_sampler() override {
    return std::make_unique<kernels::CudaSampler>(gpu_, kernels::Priority::low);
  }

  std::unique_ptr<kernels::Router> make_router() override {
    return kernels::make_cuda_router(gpu_);
  }

  PlacedArray reach(HostArray& array) override {
    if (!array.pin) array.pin = pin(array);
    const auto& pinned = *static_cast<const PinnedArray*>(array.pin.get());
    return {.address = pinned.pin.address_on(gpu_),
            .pinned_bytes = array.bytes.size(),
            .owner = array.pin};
  }

  // The budget, or the trainers that share the card, may leave no room.
  PlacedArray copy_in(std::uint64_t bytes, const NextPiece& next) override {
    std::optional<shm::Reservation> reservation = graph_budget().reserve(bytes);
    if (!reservation) return {};
    try {
      const auto copy = std::make_shared<CopiedArray>(
          CopiedArray{std::move(*reservation), kernels::DeviceBuffer(gpu_, bytes)});
      const kernels::Stream stream(gpu_);
      for (std::uint64_t done = 0; done < bytes;) {
        const std::span piece = next();
        stream.copy(piece, copy->buffer.data() + done);
        stream.wait();
        done += piece.size();
      }
      return {.address = copy->buffer.data(), .gpu_bytes = bytes, .owner = copy};
    } catch (const std::bad_alloc&) {
      return {};
    }
  }

  void drain(const PlacedArray& counters, std::span<kernels::ReadCount> to) override {
    const kernels::Stream stream(gpu_);
    stream.copy({counters.address, to.size_bytes()}, to.data());
    stream.fill({counters.address, to.size_bytes()}, 0);
    stream.wait();
  }

  void patch(const PlacedArray& copy, std::span<const std::byte> host,
             std::span<const std::byte> run, std::span<const std::uint64_t> words) override {
    const std::lock_guard lock(patching_);
    if (!patcher_) patcher_.emplace(gpu_, for_each_in_parallel);
    patcher_->patch(copy.address, host, run, words);
  }

  shm::ChunkMemory make_chunk(Memory memory, std::uint64_t bytes) override {
    if (memory == Memory::host) {
      const auto chunk = std::make_shared<PinnedChunk>(gpu_, bytes);
      return {chunk, chunk->pin.address_on(gpu_), bytes, chunk->segment.descriptor().get()};
    }
    const auto segment = std::make_shared<shm::GpuSegment>(shm::create_gpu_segment(gpu_, bytes));
    return {segment, segment->address.get(), segment->size, segment->descriptor.get()};
  }

 private:
  std::shared_ptr<PinnedArray> pin(const HostArray& array) {
    const std::span bytes = array.bytes;
    std::string cause = fmt::format("memory.pinned_graphs leaves only {}",
                                    protocol::byte_size(pinned_.limit() - pinned_.used()));
    try {
      if (std::optional<shm::Reservation> reservation = pinned_.reserve(bytes.size())) {
        return std::make_shared<PinnedArray>(
            PinnedArray{std::move(*reservation), kernels::HostPin(gpu_, bytes, array.mapping)});
      }
    } catch (const kernels::CudaError& error) {
      cause = error.what();
    } catch (const std::bad_alloc&) {
      cause = "the driver is out of memory";
    }
    throw Error(ErrorCode::out_of_memory,
                fmt::format("an array of {} has no room on {}, and cannot be pinned in host memory "
                            "either: {}. Drop a graph, raise memory.gpu_graphs or "
                            "memory.pinned_graphs, or run the daemon with --device cpu.",
                            protocol::byte_size(bytes.size()), description().name, cause));
  }

  int gpu_;
  shm::Budget& pinned_;
  std::mutex patching_;
  std::optional<kernels::Patcher> patcher_;
};

}  // namespace

std::unique_ptr<Device> open_gpu(int gpu, const MemoryConfig& memory, shm::Budget& pinned) {
  kernels::check_gpu_usable(gpu);
  return std::make_unique<GpuDevice>(gpu, kernels::gpu_properties(gpu), memory, pinned);
}

}  // namespace hopd::daemon
