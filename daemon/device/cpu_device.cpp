#include <fmt/format.h>

#include <algorithm>

#include "daemon/device/device.h"
#include "kernels/cpu/cpu_sampler.h"
#include "kernels/router.h"
#include "shm/segment.h"

namespace hopd::daemon {
namespace {

DeviceDescription describe_cpu(std::size_t threads) {
  // A thread numbers one job's nodes, so a burst needs a job for each.
  return {.name = "cpu",
          .model = fmt::format("{} thread{}", threads, threads == 1 ? "" : "s"),
          .burst_jobs = static_cast<std::uint32_t>(std::clamp<std::size_t>(threads, 2, 32)),
          // These take about 1 ms and 100 ms on one thread.
          .most_small_work = 1 << 15,
          .most_usual_work = 1 << 22};
}

class CpuDevice final : public Device {
 public:
  explicit CpuDevice(std::size_t threads)
      : Device(describe_cpu(threads), 0, 0), threads_(threads) {}

  std::unique_ptr<kernels::Sampler> make_sampler() override {
    return std::make_unique<kernels::CpuSampler>(threads_);
  }

  std::unique_ptr<kernels::Router> make_router() override {
    return kernels::make_cpu_router(threads_);
  }

  PlacedArray reach(HostArray& array) override { return {.address = array.bytes.data()}; }

  shm::ChunkMemory make_chunk(Memory /*memory*/, std::uint64_t bytes) override {
    const auto segment = std::make_shared<shm::Segment>(
        shm::Segment::create("hopd-results", bytes, shm::Access::read_write));
    return {segment, segment->bytes().data(), bytes, segment->descriptor().get()};
  }

 private:
  std::size_t threads_;
};

}  // namespace

std::unique_ptr<Device> open_cpu(std::size_t threads) {
  return std::make_unique<CpuDevice>(threads);
}

}  // namespace hopd::daemon
