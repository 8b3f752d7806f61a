#include "kernels/cuda/common/burst_memory.h"

#include <algorithm>
#include <bit>

#include "kernels/cuda/common/launch.h"

namespace hopd::kernels {
namespace {

// Allocating waits for the whole GPU, so buffers grow in steps large enough to make it rare.
constexpr std::size_t kDeviceGrowth = std::size_t{32} << 20;
constexpr std::size_t kLeastPinned = std::size_t{1} << 20;

}  // namespace

// An old buffer is freed before its successor is allocated, so the two never need room together.
Regions BurstMemory::reserve(const Regions& measured) {
  const std::size_t tasks = measured.tasks.bytes();
  const std::size_t before_scratch = tasks + measured.blank.bytes();
  if (const std::size_t bytes = before_scratch + measured.scratch.bytes(); device_.size() < bytes) {
    device_ = {};
    device_ = DeviceBuffer(gpu_, round_up(bytes, kDeviceGrowth));
  }
  if (const std::size_t bytes = tasks + measured.io.bytes(); pinned_.size() < bytes) {
    pinned_ = {};
    pinned_ = PinnedBuffer(gpu_, std::max(std::bit_ceil(bytes), kLeastPinned));
  }
  return {.tasks = Region(device_.data()),
          .blank = Region(device_.data() + tasks),
          .scratch = Region(device_.data() + before_scratch),
          .io = Region(pinned_.data() + tasks),
          .pinned_tasks = pinned_.data()};
}

void BurstMemory::prepare(const Regions& regions, cudaStream_t stream) {
  if (regions.tasks.bytes() == 0) return;
  launch_prepare(regions.pinned_tasks, {regions.tasks.base(), regions.tasks.bytes()},
                 {regions.blank.base(), regions.blank.bytes()}, stream);
}

}  // namespace hopd::kernels
