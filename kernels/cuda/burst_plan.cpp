#include "kernels/cuda/burst_plan.h"

#include <algorithm>

namespace hopd::kernels {
namespace {

// A tile whose rows are scored keeps its warps busy with few of them, and more tiles fill the GPU.
constexpr std::uint32_t kScoredTileRows = 64;
constexpr std::uint32_t kFewestTileRows = 8;

// As many rows as have room for their picks in shared memory.
std::uint32_t tile_rows_for(RowPlan widest) {
  const std::uint32_t most =
      widest.method == Method::lowest_scores ? kScoredTileRows : kBlockThreads;
  return std::clamp(kStagedPicks / std::max(widest.count, 1U), kFewestTileRows, most);
}

// Gives `task` the scratch to expand up to `rows` rows, and widens `launch` to cover it.
template <class Task>
Task with_scratch(Task task, std::uint32_t rows, ExpandLaunch<Task>& launch, Regions& memory) {
  const RowPlan widest = plan_row(task.rule, task.graph.max_degree);
  const Crew crew = crew_for(widest, task.graph.max_degree);
  const std::uint32_t wide_rows = crew == Crew::tile ? 0 : rows;
  task.tile_rows = tile_rows_for(widest);
  const std::uint32_t tiles = divide_up(rows, task.tile_rows);
  task.expand_states = memory.blank.take<TileState>(tiles);
  task.wide = {memory.scratch.take<WideRow>(wide_rows),
               memory.stage(std::vector<std::uint32_t>(2)).data(), wide_rows};

  launch.tiles = std::max(launch.tiles, tiles);
  launch.scores |= widest.method == Method::lowest_scores;
  launch.plain &= task.rule.strategy <= Strategy::first && task.rule.time == TimeRule::none;
  launch.widest_crew = std::max(launch.widest_crew, crew);
  return task;
}

JobTask plan_job(const Job& job, JobsLaunch& launch, Regions& memory) {
  const auto num_seeds = static_cast<Position>(job.seeds.size());
  const std::uint64_t edges = job.edge_capacity();
  const std::uint64_t nodes = job.max_nodes(edges);
  const NodeTableShape shape = job.disjoint
                                   ? tree_table_shape(nodes, num_seeds, job.graph.num_nodes)
                                   : node_table_shape(nodes, job.graph.num_nodes);
  launch.most_seeds = std::max<std::uint64_t>(launch.most_seeds, num_seeds);
  launch.most_elements = std::max({launch.most_elements, nodes, edges});

  Outcome progress(job.hops.size() + 1);
  progress[0].node_end = num_seeds;
  return {.progress = memory.stage(progress).data(),
          .nodes = memory.scratch.take<NodeId>(nodes),
          .links = memory.scratch.take<std::uint32_t>(edges),
          .targets = memory.scratch.take<Position>(edges),
          .edge_ids = job.edge_ids ? memory.scratch.take<EdgeOffset>(edges) : nullptr,
          .kept = job.may_have_gaps() ? memory.scratch.take<Position>(edges) : nullptr,
          .table = {memory.blank.take<std::byte>(shape.bytes()), shape},
          .num_seeds = num_seeds,
          .hops = static_cast<std::uint32_t>(job.hops.size()),
          .induced = job.induced,
          .trees = job.disjoint ? memory.scratch.take<Position>(nodes) : nullptr,
          .seed_times = memory.stage(job.seed_times).data(),
          .excluded = {memory.stage(job.excluded).data(),
                       static_cast<std::uint32_t>(job.excluded.size())}};
}

JobIo plan_io(const Job& job, BurstPlan& plan, Regions& memory) {
  auto* const seeds = memory.io.take<NodeId>(job.seeds.size());
  auto* const report = memory.io.take<Progress>(job.hops.size() + 1);
  if (seeds != nullptr) {
    std::ranges::copy(job.seeds, seeds);
    plan.reports.emplace_back(report, job.hops.size() + 1);
  }
  return {seeds, report};
}

HopTask plan_hop(const Job& job, const JobTask& job_task, std::uint32_t hop, HopLaunch& launch,
                 Regions& memory) {
  const auto [rule, capacity] = job.hops[hop];
  const std::uint32_t merge_tiles = std::max(divide_up(capacity.edges, kMergeTileEdges), 1U);
  launch.merge_tiles = std::max(launch.merge_tiles, merge_tiles);
  launch.expand.plain &= !job.disjoint && !job.may_have_gaps();
  const HopTask task{.job = job_task,
                     .graph = job.graph,
                     .key = hop_key(job.seed, hop, 0),
                     .merge_states = memory.blank.take<TileState>(merge_tiles),
                     .rule = rule,
                     .frontier = job.frontier,
                     .hop = hop,
                     .capacity = capacity};
  return with_scratch(task, static_cast<std::uint32_t>(job.max_rows(hop)), launch.expand, memory);
}

}  // namespace

BurstPlan plan_burst(std::span<const Job* const> jobs, Regions& memory) {
  BurstPlan plan;
  std::vector<JobTask> job_tasks;
  std::vector<JobIo> job_io;
  std::vector<GatherTask> gathers;
  std::vector<std::vector<HopTask>> hop_tasks;
  for (const Job* job : jobs) {
    job_tasks.push_back(plan_job(*job, plan.jobs, memory));
    if (!job->tables.empty()) {
      gathers.push_back({job_tasks.back(), memory.stage(job->tables).data(),
                         static_cast<std::uint32_t>(job->tables.size()),
                         static_cast<std::uint32_t>(job_io.size())});
    }
    job_io.push_back(plan_io(*job, plan, memory));
    hop_tasks.resize(std::max(hop_tasks.size(), job->hops.size()));
    plan.hops.resize(hop_tasks.size());
    for (std::uint32_t hop = 0; hop < job->hops.size(); ++hop) {
      hop_tasks[hop].push_back(plan_hop(*job, job_tasks.back(), hop, plan.hops[hop], memory));
    }
  }
  plan.jobs.tasks = memory.stage(job_tasks);
  if (!gathers.empty()) plan.gathers = memory.stage(gathers);
  plan.jobs.io = memory.stage(job_io).data();
  for (std::size_t hop = 0; hop < hop_tasks.size(); ++hop) {
    plan.hops[hop].expand.tasks = memory.stage(hop_tasks[hop]);
  }
  return plan;
}

ExpandLaunch<PickTask> plan_pick_orders(std::span<const PickOrder> orders, Regions& memory) {
  ExpandLaunch<PickTask> launch;
  std::vector<PickTask> tasks;
  for (const PickOrder& order : orders) {
    const PickTask task{.graph = order.graph,
                        .part = order.part,
                        .parcel = order.parcel,
                        .key = order.key,
                        .wanted = memory.stage(Outcome(1)).data(),
                        .rule = order.rule,
                        .capacity = {order.demand.edges, UINT64_MAX},
                        .rows = order.demand.rows};
    tasks.push_back(with_scratch(task, task.rows, launch, memory));
  }
  launch.tasks = memory.stage(tasks);
  return launch;
}

}  // namespace hopd::kernels
