#include "kernels/cuda/burst_plan.h"

#include <algorithm>
#include <cstring>

namespace hopd::kernels {
namespace {

constexpr std::size_t kAlignment = 256;

// A tile whose rows are scored keeps its warps busy with few of them, and more tiles fill the GPU.
constexpr std::uint32_t kScoredTileRows = 64;
constexpr std::uint32_t kFewestTileRows = 8;

// Hands out one region front to back. Without an address it only counts.
class Region {
 public:
  explicit Region(std::byte* base) : base_(base) {}

  template <class T>
  T* take(std::uint64_t count, std::size_t alignment = kAlignment) {
    const std::size_t at = round_up(used_, alignment);
    used_ = at + count * sizeof(T);
    return base_ != nullptr ? reinterpret_cast<T*>(base_ + at) : nullptr;
  }

  std::byte* base() const { return base_; }
  std::size_t bytes() const { return round_up(used_, kAlignment); }

 private:
  std::byte* base_;
  std::size_t used_ = 0;
};

// As many rows as have room for their picks in shared memory.
std::uint32_t tile_rows_for(RowPlan widest) {
  const std::uint32_t most =
      widest.method == Method::lowest_scores ? kScoredTileRows : kBlockThreads;
  return std::clamp(kStagedPicks / std::max(widest.count, 1U), kFewestTileRows, most);
}

class Planner {
 public:
  Planner(const BurstRegions<std::byte*>& memory, std::byte* pinned_tasks)
      : tasks_(memory.tasks),
        blank_(memory.blank),
        scratch_(memory.scratch),
        io_(memory.io),
        pinned_tasks_(pinned_tasks) {}

  BurstPlan plan(std::span<const Job* const> jobs) && {
    std::vector<JobTask> job_tasks;
    std::vector<JobIo> job_io;
    std::vector<std::vector<HopTask>> hop_tasks;
    for (const Job* job : jobs) {
      job_tasks.push_back(plan_job(*job));
      job_io.push_back(plan_io(*job));
      hop_tasks.resize(std::max(hop_tasks.size(), job->hops.size()));
      plan_.hops.resize(hop_tasks.size());
      for (std::uint32_t hop = 0; hop < job->hops.size(); ++hop) {
        hop_tasks[hop].push_back(plan_hop(*job, job_tasks.back(), hop));
      }
    }
    plan_.jobs.tasks = stage(job_tasks);
    plan_.jobs.io = stage(job_io).data();
    for (std::size_t hop = 0; hop < hop_tasks.size(); ++hop) {
      plan_.hops[hop].tasks = stage(hop_tasks[hop]);
    }
    plan_.bytes = {tasks_.bytes(), blank_.bytes(), scratch_.bytes(), io_.bytes()};
    return std::move(plan_);
  }

 private:
  // Queues `values` for the GPU, and returns where they will be.
  template <class T>
  std::span<T> stage(const std::vector<T>& values) {
    T* const on_gpu = tasks_.take<T>(values.size(), 16);
    if (on_gpu == nullptr) return {};
    const std::ptrdiff_t at = reinterpret_cast<std::byte*>(on_gpu) - tasks_.base();
    std::memcpy(pinned_tasks_ + at, values.data(), values.size() * sizeof(T));
    return {on_gpu, values.size()};
  }

  JobTask plan_job(const Job& job) {
    const auto num_seeds = static_cast<Position>(job.seeds.size());
    const std::uint64_t edges = job.edge_capacity();
    const std::uint64_t nodes = job.max_nodes(edges);
    const NodeTableShape shape = node_table_shape(nodes, job.graph.num_nodes);
    plan_.jobs.most_seeds = std::max<std::uint64_t>(plan_.jobs.most_seeds, num_seeds);
    plan_.jobs.most_elements = std::max({plan_.jobs.most_elements, nodes, edges});

    Outcome progress(job.hops.size() + 1);
    progress[0].node_end = num_seeds;
    return {.progress = stage(progress).data(),
            .nodes = scratch_.take<NodeId>(nodes),
            .links = scratch_.take<std::uint32_t>(edges),
            .targets = scratch_.take<Position>(edges),
            .edge_ids = job.edge_ids ? scratch_.take<EdgeOffset>(edges) : nullptr,
            .kept = job.induced ? scratch_.take<Position>(edges) : nullptr,
            .table = {blank_.take<std::byte>(shape.bytes()), shape},
            .num_seeds = num_seeds,
            .hops = static_cast<std::uint32_t>(job.hops.size())};
  }

  JobIo plan_io(const Job& job) {
    auto* const seeds = io_.take<NodeId>(job.seeds.size());
    auto* const report = io_.take<Progress>(job.hops.size() + 1);
    if (seeds != nullptr) {
      std::ranges::copy(job.seeds, seeds);
      plan_.reports.emplace_back(report, job.hops.size() + 1);
    }
    return {seeds, report};
  }

  HopTask plan_hop(const Job& job, const JobTask& job_task, std::uint32_t hop) {
    const auto [rule, capacity] = job.hops[hop];
    const RowPlan widest = plan_row(rule, job.graph.max_degree);
    const Crew crew = crew_for(widest, job.graph.max_degree);
    const std::uint32_t tile_rows = tile_rows_for(widest);
    const auto rows = static_cast<std::uint32_t>(job.max_rows(hop));
    const std::uint32_t expand_tiles = divide_up(rows, tile_rows);
    const std::uint32_t merge_tiles = std::max(divide_up(capacity.edges, kMergeTileEdges), 1U);
    const std::uint32_t wide_rows = crew == Crew::tile ? 0 : rows;

    HopLaunch& launch = plan_.hops[hop];
    launch.expand_tiles = std::max(launch.expand_tiles, expand_tiles);
    launch.merge_tiles = std::max(launch.merge_tiles, merge_tiles);
    launch.scores |= widest.method == Method::lowest_scores;
    launch.widest_crew = std::max(launch.widest_crew, crew);
    return {.job = job_task,
            .graph = job.graph,
            .key = hop_key(job.seed, hop, 0),
            .expand_states = blank_.take<TileState>(expand_tiles),
            .merge_states = blank_.take<TileState>(merge_tiles),
            .wide = {scratch_.take<WideRow>(wide_rows), stage(std::vector<std::uint32_t>(2)).data(),
                     wide_rows},
            .rule = rule,
            .frontier = job.frontier,
            .hop = hop,
            .capacity = capacity,
            .tile_rows = tile_rows};
  }

  Region tasks_;
  Region blank_;
  Region scratch_;
  Region io_;
  std::byte* pinned_tasks_;
  BurstPlan plan_;
};

}  // namespace

BurstRegions<std::size_t> measure_burst(std::span<const Job* const> jobs) {
  return Planner({}, nullptr).plan(jobs).bytes;
}

BurstPlan plan_burst(std::span<const Job* const> jobs, const BurstRegions<std::byte*>& memory,
                     std::byte* pinned_tasks) {
  return Planner(memory, pinned_tasks).plan(jobs);
}

}  // namespace hopd::kernels
