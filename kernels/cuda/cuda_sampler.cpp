#include "kernels/cuda/cuda_sampler.h"

#include <algorithm>
#include <bit>

#include "kernels/cuda/burst_plan.h"
#include "kernels/cuda/launch.h"
#include "kernels/cuda/runtime.h"

namespace hopd::kernels {
namespace {

// Allocating waits for the whole GPU, so buffers grow in steps large enough to make it rare.
constexpr std::size_t kDeviceGrowth = std::size_t{32} << 20;
constexpr std::size_t kLeastPinned = std::size_t{1} << 20;

std::uint32_t multiprocessors(int gpu) {
  int count = 0;
  check_cuda(cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, gpu),
             "counting multiprocessors");
  return static_cast<std::uint32_t>(count);
}

class CudaSampler final : public Sampler {
 public:
  explicit CudaSampler(int gpu)
      : gpu_(gpu),
        stream_(gpu),
        crew_blocks_(multiprocessors(gpu)),
        histograms_(gpu, sizeof(std::uint32_t) * kBlockThreads * crew_blocks_) {}

  void begin(std::span<const Job* const> jobs) override {
    use_gpu(gpu_);
    // A burst that was cut short may still be reading the buffers.
    if (running_) stream_.wait();
    const BurstRegions<std::size_t> bytes = measure_burst(jobs);
    reserve(bytes.tasks + bytes.blank + bytes.scratch, bytes.tasks + bytes.io);
    const BurstRegions<std::byte*> memory{.tasks = device_.data(),
                                          .blank = device_.data() + bytes.tasks,
                                          .scratch = device_.data() + bytes.tasks + bytes.blank,
                                          .io = pinned_.data() + bytes.tasks};
    plan_ = plan_burst(jobs, memory, pinned_.data());
    running_ = true;
    launch_prepare(pinned_.data(), {memory.tasks, bytes.tasks}, {memory.blank, bytes.blank},
                   stream_.get());
    launch_seeds(plan_.jobs, stream_.get());
  }

  void expand(std::size_t hop) override {
    const GridCrew crew{crew_blocks_, reinterpret_cast<std::uint32_t*>(histograms_.data())};
    launch_expand(plan_.hops[hop], stream_.get());
    launch_expand_wide(plan_.hops[hop], crew, stream_.get());
  }

  void merge(std::size_t hop) override { launch_merge(plan_.hops[hop], stream_.get()); }

  std::vector<Outcome> emit(std::span<const Result> results) override {
    Results addresses{};
    std::ranges::copy(results, addresses.begin());
    launch_emit(plan_.jobs, addresses, stream_.get());
    stream_.wait();
    running_ = false;
    std::vector<Outcome> outcomes;
    outcomes.reserve(plan_.reports.size());
    for (const auto report : plan_.reports) outcomes.emplace_back(report.begin(), report.end());
    return outcomes;
  }

  void trim() override {
    device_ = {};
    pinned_ = {};
  }

 private:
  // The old buffer goes first, so that the two are never needed together.
  void reserve(std::size_t device_bytes, std::size_t pinned_bytes) {
    if (device_.size() < device_bytes) {
      device_ = {};
      device_ = DeviceBuffer(gpu_, round_up(device_bytes, kDeviceGrowth));
    }
    if (pinned_.size() < pinned_bytes) {
      pinned_ = {};
      pinned_ = PinnedBuffer(std::max(std::bit_ceil(pinned_bytes), kLeastPinned));
    }
  }

  int gpu_;
  Stream stream_;
  std::uint32_t crew_blocks_;
  DeviceBuffer histograms_;
  DeviceBuffer device_;
  PinnedBuffer pinned_;
  BurstPlan plan_;
  bool running_ = false;
};

}  // namespace

std::unique_ptr<Sampler> make_cuda_sampler(int gpu) { return std::make_unique<CudaSampler>(gpu); }

}  // namespace hopd::kernels
