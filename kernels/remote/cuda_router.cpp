#include <algorithm>

#include "kernels/remote/cuda_fetcher.h"

namespace hopd::kernels {
namespace {

struct RoutePlan {
  std::vector<RouteLaunch> hops;
  std::uint32_t ranks = 0;
  Demand* demands = nullptr;  // By step, then rank. Pinned, as are `buffers` and `failed_ranks`.
  ExchangeBuffer* buffers = nullptr;
  std::uint32_t* failed_ranks = nullptr;
  ExchangeBuffer* buffers_on_gpu = nullptr;
};

RoutePlan plan_routes(std::span<const Job* const> jobs, const BurstPlan& burst, Regions& memory) {
  const std::uint32_t ranks = jobs.front()->graph->ranks();
  std::size_t entries = 0;
  for (const HopLaunch& hop : burst.hops)
    entries = std::max(entries, hop.expand.tasks.size() * ranks);
  RoutePlan plan{.hops = std::vector<RouteLaunch>(burst.hops.size()),
                 .ranks = ranks,
                 .demands = memory.io.take<Demand>(entries),
                 .buffers = memory.io.take<ExchangeBuffer>(entries),
                 .failed_ranks = memory.io.take<std::uint32_t>(jobs.size()),
                 .buffers_on_gpu = memory.scratch.take<ExchangeBuffer>(entries)};
  std::vector<std::vector<RouteTask>> tasks(burst.hops.size());
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    const Job& job = *jobs[i];
    for (std::uint32_t step = 0; step < job.steps.size(); ++step) {
      const std::uint32_t hop = job.steps[step].hop;
      const std::size_t place = tasks[hop].size();
      const auto targets = static_cast<std::uint32_t>(job.max_targets(step));
      const std::uint32_t tiles = divide_up(targets, kBlockThreads);
      tasks[hop].push_back({.step = burst.hops[hop].expand.tasks.data() + place,
                            .part = job.relation_of(step).part,
                            .first_edges = memory.scratch.take<Position>(targets),
                            .routes = memory.scratch.take<Route>(targets),
                            .states = memory.blank.take<TileState>(tiles),
                            .tally = memory.stage(std::vector<Demand>(ranks)).data(),
                            .buffers = past(plan.buffers_on_gpu, place * ranks),
                            .demands = past(plan.demands, place * ranks),
                            .failed_rank = past(plan.failed_ranks, i)});
      RouteLaunch& launch = plan.hops[hop];
      launch.target_tiles = std::max(launch.target_tiles, tiles);
      launch.most_edges = std::max(launch.most_edges, job.steps[step].capacity.edges);
    }
  }
  for (std::size_t hop = 0; hop < tasks.size(); ++hop) {
    plan.hops[hop].tasks = memory.stage(tasks[hop]);
  }
  return plan;
}

class CudaRouter final : public Router {
 public:
  explicit CudaRouter(int gpu)
      : gpu_(gpu), sampler_(gpu), fetcher_(gpu, sampler_), route_memory_(gpu), pick_memory_(gpu) {}

  Sampler& sampler() override { return sampler_; }
  Fetcher& fetcher() override { return fetcher_; }

  void begin(std::span<const Job* const> jobs) override {
    sampler_.begin(jobs);
    plan_ = route_memory_.lay_out(
        [&](Regions& memory) { return plan_routes(jobs, sampler_.plan(), memory); }, queue());
    std::fill_n(plan_.failed_ranks, jobs.size(), kNone);
    fetcher_.report_failures_to(plan_.failed_ranks);
  }

  void route(std::size_t hop) override { launch_route(plan_.hops[hop], queue()); }

  std::span<const Demand> demands(std::size_t step) const override {
    return {plan_.demands + step * plan_.ranks, plan_.ranks};
  }

  void pack(std::size_t hop, std::span<const ExchangeBuffer> buffers) override {
    std::ranges::copy(buffers, plan_.buffers);
    sampler_.stream().copy(std::as_bytes(std::span(plan_.buffers, buffers.size())),
                           plan_.buffers_on_gpu);
    launch_pack(plan_.hops[hop], queue());
  }

  void plan_picks(std::span<const PickWork> all_work) override {
    picks_ = {};
    if (all_work.empty()) return;
    use_gpu(gpu_);
    picks_ = pick_memory_.lay_out([&](Regions& memory) { return plan_pick_work(all_work, memory); },
                                  queue());
  }

  void pick() override {
    if (picks_.tasks.empty()) return;
    launch_expand(picks_, queue());
    launch_expand_wide(picks_, sampler_.resident_grid(), queue());
  }

  void stitch(std::size_t hop) override { launch_stitch(plan_.hops[hop], queue()); }

  std::optional<std::uint32_t> failed_rank(std::size_t job) const override {
    const std::uint32_t rank = plan_.failed_ranks[job];
    return rank == kNone ? std::nullopt : std::optional(rank);
  }

  void wait() override { sampler_.stream().wait(); }

  void trim() override {
    sampler_.trim();
    fetcher_.trim();
    route_memory_.free();
    pick_memory_.free();
  }

  std::shared_ptr<std::byte> allocate(std::size_t bytes) override {
    const auto buffer = std::make_shared<DeviceBuffer>(gpu_, bytes);
    return {buffer, buffer->data()};
  }

  void blank(std::span<std::byte> memory) override { sampler_.stream().fill(memory, 0xff); }

  void copy(std::span<const std::byte> from, std::byte* to) override {
    sampler_.stream().copy(from, to);
    wait();
  }

  void* stream() const override { return queue(); }

 private:
  cudaStream_t queue() const { return sampler_.stream().get(); }

  int gpu_;
  CudaSampler sampler_;
  CudaFetcher fetcher_;
  BurstMemory route_memory_;
  BurstMemory pick_memory_;
  RoutePlan plan_;
  ExpandLaunch<PickTask> picks_;
};

}  // namespace

std::unique_ptr<Router> make_cuda_router(int gpu) { return std::make_unique<CudaRouter>(gpu); }

}  // namespace hopd::kernels
