// The engine on a CPU sampler that fails as a GPU can.
#include <gmock/gmock.h>
#include <sysexits.h>

#include <numeric>

#include "daemon/engine/engine_thread.h"
#include "kernels/cpu/cpu_sampler.h"

namespace hopd::daemon {
namespace {

struct Weakness {
  std::size_t most_jobs = kernels::kMaxBurstJobs;  // A larger burst finds no memory.
  bool faults = false;
  bool is_short_at_first = false;  // As if the other burst held the memory.
};

class WeakSampler final : public kernels::Sampler {
 public:
  WeakSampler(Weakness weakness, int& waits) : weakness_(weakness), waits_(waits) {}

  void begin(std::span<const kernels::Job* const> jobs) override {
    if (weakness_.faults) throw std::runtime_error("running on the GPU: an illegal address");
    if (jobs.size() > weakness_.most_jobs) throw std::bad_alloc();
    if (std::exchange(weakness_.is_short_at_first, false)) throw std::bad_alloc();
    real_->begin(jobs);
  }
  void walk() override { real_->walk(); }
  void expand(std::size_t hop) override { real_->expand(hop); }
  void merge(std::size_t hop) override { real_->merge(hop); }
  void trim() override { real_->trim(); }
  std::vector<kernels::Outcome> emit(std::span<const kernels::Result> results) override {
    ++waits_;
    return real_->emit(results);
  }

 private:
  Weakness weakness_;
  int& waits_;
  std::unique_ptr<kernels::Sampler> real_ = std::make_unique<kernels::CpuSampler>(1);
};

class WeakDevice final : public Device {
 public:
  explicit WeakDevice(Weakness weakness)
      : Device({.name = "weak", .burst_jobs = 16}, 0, 1 << 30), weakness_(weakness) {}

  std::unique_ptr<kernels::Sampler> make_sampler() override {
    return std::make_unique<WeakSampler>(weakness_, waits);
  }
  std::unique_ptr<kernels::Router> make_router() override { return cpu_->make_router(); }
  PlacedArray reach(HostArray& array) override { return cpu_->reach(array); }
  shm::ChunkMemory make_chunk(Memory memory, std::uint64_t bytes) override {
    return cpu_->make_chunk(memory, bytes);
  }

  int waits = 0;

 private:
  Weakness weakness_;
  std::unique_ptr<Device> cpu_ = open_cpu(1);
};

// Nodes 1 to 50,000 point to node 0, whose whole column each job takes.
class StarJobs {
 public:
  static constexpr std::uint32_t kLeaves = 50'000;

  explicit StarJobs(Weakness weakness, std::size_t bursts_at_once = 1)
      : device(weakness), bursts_at_once_(bursts_at_once) {
    offsets_[0] = 0;
    std::iota(sources_.begin(), sources_.end(), 1);
  }

  std::vector<Completion> run(std::size_t count, kernels::Position capacity = kLeaves) {
    std::vector<QueuedJob> queue(count);
    for (QueuedJob& queued : queue) {
      queued = {.job = {.graph = &graph_, .seeds = {0}, .seed_lists = {{0, 1}}},
                .shape = std::make_shared<GraphShape>(1),
                .arena = arena_,
                .allowance = {.edges = 1 << 20, .result_bytes = 1 << 30}};
      queued.job.add_hops({{{Strategy::first, false, kernels::kWholeColumn}}}, Frontier::newest);
      queued.job.steps[0].capacity = {capacity, 0};
    }
    engine_.submit(queue);
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, std::chrono::minutes(1), [&] { return delivered_.size() == count; });
    return std::exchange(delivered_, {});
  }

  WeakDevice device;

 private:
  std::vector<std::shared_ptr<kernels::Sampler>> make_samplers() {
    std::vector<std::shared_ptr<kernels::Sampler>> samplers(bursts_at_once_);
    for (auto& sampler : samplers) sampler = device.make_sampler();
    return samplers;
  }

  std::size_t bursts_at_once_;
  std::vector<kernels::EdgeOffset> offsets_ =
      std::vector<kernels::EdgeOffset>(kLeaves + 2, kLeaves);
  std::vector<kernels::NodeId> sources_ = std::vector<kernels::NodeId>(kLeaves);
  kernels::GraphView graph_{{{0, kLeaves + 1}},
                            {{{offsets_.data(), sources_.data(), nullptr, kLeaves + 1, kLeaves}}}};
  std::shared_ptr<shm::Arena> arena_ = std::make_shared<shm::Arena>(
      [this](std::uint64_t bytes) { return device.make_chunk(Memory::host, bytes); }, 1 << 30,
      device.result_budget());
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Completion> delivered_;
  EngineThread engine_{device, make_samplers(), [this](std::vector<Completion> completions) {
                         const std::lock_guard lock(mutex_);
                         std::ranges::move(completions, std::back_inserter(delivered_));
                         changed_.notify_one();
                       }};
};

void expect_whole_stars(const std::vector<Completion>& completions, std::size_t count) {
  ASSERT_EQ(completions.size(), count);
  for (const Completion& completion : completions) {
    const auto& sample = std::get<Sample>(completion.result);
    ASSERT_EQ(sample.map.relations[0].range.count, StarJobs::kLeaves);
    const auto* const row = reinterpret_cast<const std::int64_t*>(sample.slot.place().address);
    EXPECT_EQ(row[StarJobs::kLeaves - 1], StarJobs::kLeaves);
  }
}

TEST(Engine, ABurstOfAFamiliarKindTakesOneWait) {
  StarJobs jobs({});
  expect_whole_stars(jobs.run(1), 1);
  jobs.device.waits = 0;
  expect_whole_stars(jobs.run(16), 16);
  EXPECT_EQ(jobs.device.waits, 1);
}

TEST(Engine, AJobThatOverflowsIsRunAgainAndNotCutShort) {
  StarJobs jobs({});
  expect_whole_stars(jobs.run(3, 10), 3);
}

TEST(Engine, ABurstWithoutRoomForScratchRunsJobByJob) {
  StarJobs jobs({.most_jobs = 1});
  expect_whole_stars(jobs.run(5), 5);
}

TEST(Engine, TwoBurstsAtOnceDeliverEveryJobWhateverMustRunAgain) {
  expect_whole_stars(StarJobs({}, 2).run(200), 200);
  expect_whole_stars(StarJobs({}, 2).run(200, 10), 200);
  expect_whole_stars(StarJobs({.most_jobs = 1}, 2).run(200), 200);
}

TEST(Engine, ALoneJobWithoutRoomIsTriedWithTheDeviceToItself) {
  expect_whole_stars(StarJobs({.is_short_at_first = true}, 2).run(1), 1);
}

TEST(Engine, AJobWithoutRoomEvenAloneIsRefused) {
  StarJobs jobs({.most_jobs = 0});
  const std::vector<Completion> completions = jobs.run(2);
  ASSERT_EQ(completions.size(), 2);
  EXPECT_EQ(std::get<Error>(completions[1].result).code(), ErrorCode::out_of_memory);
}

TEST(Engine, AFaultOfTheDeviceEndsTheProcess) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(StarJobs({.faults = true}).run(1), testing::ExitedWithCode(EX_SOFTWARE), "");
}

}  // namespace
}  // namespace hopd::daemon
