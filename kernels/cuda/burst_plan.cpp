#include "kernels/cuda/burst_plan.h"

#include <algorithm>
#include <utility>

#include "kernels/plan/result.h"

namespace hopd::kernels {
namespace {

constexpr std::uint32_t kFewestTileTargets = 8;
// A small frontier is still spread over this many tiles, so that each ends sooner.
constexpr std::uint32_t kTilesForFewTargets = 32;

// As many targets as fit in shared memory. A target scored within its tile has at most 32 picks.
std::uint32_t tile_targets_for(PickPlan widest, std::uint32_t targets) {
  std::uint32_t most = std::min(kStagedPicks / std::max(widest.count, 1U), kBlockThreads);
  if (widest.method == Method::lowest_scores) {
    most = std::min({most, kScoredTileTargets,
                     kShortlistSlots / shortlist_room(std::min(widest.count, kWarpThreads))});
  }
  return std::max(std::min(most, divide_up(targets, kTilesForFewTargets)), kFewestTileTargets);
}

bool has_large_edge_ids(const GraphView& graph) {
  return std::ranges::any_of(graph.relations, [](const RelationView& relation) {
    return relation.part.edge_id_end > std::uint64_t{1} << 32;
  });
}

// Gives `task` the scratch to expand up to `targets` targets, and widens `launch` to cover it.
template <class Task>
Task with_scratch(Task task, std::uint32_t targets, ExpandLaunch<Task>& launch, Regions& memory) {
  const PickPlan widest = plan_column(task.rule, task.graph.max_degree);
  const Scope scope = scope_for(widest, task.graph.max_degree);
  const std::uint32_t wide_targets = scope == Scope::tile ? 0 : targets;
  task.tile_targets = tile_targets_for(widest, targets);
  const std::uint32_t tiles = divide_up(targets, task.tile_targets);
  task.expand_states = memory.blank.take<TileState>(tiles);
  task.wide = {memory.scratch.take<WideTarget>(wide_targets),
               memory.stage(std::vector<std::uint32_t>(2)).data(), wide_targets};

  launch.tiles = std::max(launch.tiles, tiles);
  launch.scores |= widest.method == Method::lowest_scores;
  launch.plain &= task.rule.strategy <= Strategy::first && task.rule.limit == Limit::none &&
                  task.graph.hot.index == nullptr;
  launch.has_overlay |= task.graph.overlay.is_present;
  launch.widest_scope = std::max(launch.widest_scope, scope);
  return task;
}

Buckets plan_buckets(const Job& job, Regions& memory) {
  // With fewer buckets, a tile's threads would contend for the same counters.
  constexpr std::uint64_t kFewestBuckets = 32;
  if (job.steps.empty()) return {};
  const std::uint64_t occurrences = job.num_seeds() + job.edge_capacity();
  const std::uint64_t count = std::clamp<std::uint64_t>(
      tables_for(job.max_nodes(), occurrences, job.disjoint), kFewestBuckets, kMostBuckets - 1);
  std::uint64_t tiles = divide_up(job.num_seeds(), kTileOccurrences);
  for (const Step& step : job.steps) tiles += tiles_of(step.capacity);
  return {.nodes = memory.scratch.take<NodeId>(occurrences),
          .trees = job.disjoint ? memory.scratch.take<Position>(occurrences) : nullptr,
          .ways_back = memory.scratch.take<std::int16_t>(occurrences),
          .firsts = memory.scratch.take<std::uint32_t>(occurrences),
          .tile_starts = memory.scratch.take<std::uint32_t>(tiles),
          .bounds = memory.scratch.take<std::uint16_t>(tiles * (count + 1)),
          .count = static_cast<std::uint32_t>(count)};
}

// The buckets are sized for the job's last hop, so in an earlier hop a block may take several.
FindTask plan_find(const Job& job, Buckets buckets, Range tiles, std::uint64_t occurrences,
                   HopLaunch& launch) {
  const std::uint64_t tables =
      tables_for(std::min(job.max_nodes(), occurrences), occurrences, job.disjoint);
  const auto buckets_a_block =
      static_cast<std::uint32_t>(std::max<std::uint64_t>(buckets.count / tables, 1));
  launch.find_blocks = std::max(launch.find_blocks, divide_up(buckets.count, buckets_a_block));
  return {.buckets = buckets,
          .first_tile = tiles.begin,
          .tile_end = tiles.begin + tiles.count,
          .buckets_a_block = buckets_a_block,
          .passes = static_cast<std::uint32_t>(divide_up<std::uint64_t>(tables, buckets.count)),
          .entered_end = job.induces() ? job.num_seeds() : kNone};
}

JobTask plan_job(const Job& job, JobsLaunch& launch, Regions& memory) {
  const std::uint64_t edges = job.edge_capacity();
  const std::uint64_t nodes = job.max_nodes();
  launch.most_seeds = std::max<std::uint64_t>(launch.most_seeds, job.seeds.size());
  if (!job.blocks) launch.most_elements = std::max({launch.most_elements, nodes, edges});
  launch.typed |= !job.graph->is_plain();
  const auto by_pick = [&](bool wanted) {
    return wanted ? memory.scratch.take<std::uint32_t>(edges) : nullptr;
  };
  return {
      .progress = memory.stage(job.first_outcome()).data(),
      .nodes = memory.scratch.take<NodeId>(nodes),
      .sources = memory.scratch.take<std::uint32_t>(edges),
      .targets = memory.scratch.take<Position>(edges),
      .edge_ids = {by_pick(job.edge_ids), by_pick(job.edge_ids && has_large_edge_ids(*job.graph))},
      .kept = by_pick(job.may_have_gaps()),
      .buckets = plan_buckets(job, memory),
      .num_seeds = job.num_seeds(),
      .induced = job.induces(),
      .trees = job.disjoint ? memory.scratch.take<Position>(nodes) : nullptr,
      .limits = memory.stage(job.limits).data()};
}

JobIo plan_io(const Job& job, BurstPlan& plan, Regions& memory) {
  JobIo io{plan_job(job, plan.jobs, memory)};
  io.arranged =
      Runs(job).view(io.job.progress, [&](auto& values) { return memory.stage(values).data(); });
  io.arranged.by_pick = !job.may_have_gaps();
  std::vector<SeedRun> runs;
  runs.reserve(job.seed_lists.size());
  for (const auto [type, count] : job.seed_lists) {
    runs.push_back({(runs.empty() ? 0 : runs.back().end) + count, job.graph->types[type].first});
  }
  io.seed_runs = memory.stage(runs).data();
  auto* const seeds = memory.io.take<NodeId>(job.seeds.size());
  io.seeds = seeds;
  io.report = memory.io.take<Progress>(io.arranged.marks);
  if (seeds != nullptr) {
    std::ranges::copy(job.seeds, seeds);
    plan.reports.emplace_back(io.report, io.arranged.marks);
  }
  return io;
}

// Moves the seeds from `io` to the walk, so that `enter_seeds` skips the job.
WalkTask plan_walk(const Job& job, const Walk& walk, JobIo& io, BurstPlan& plan, Regions& memory) {
  const WalkRule& rule = walk.rule;
  plan.walks.most_walkers = std::max<std::uint64_t>(plan.walks.most_walkers, job.seeds.size());
  plan.walks.searches |= rule.searches();
  WalkTask task{.graph = job.graph->relations[rule.relation].csc,
                .hubs = walk.find_hubs(),
                .rule = rule,
                .starts = std::exchange(io.seeds, nullptr),
                .walkers = static_cast<Position>(job.seeds.size()),
                .nodes = io.job.nodes,
                .work = io.job.progress != nullptr ? &io.job.progress->scores_wanted : nullptr};
  if (rule.may_refuse()) {
    task.pauses = memory.scratch.take<WalkerPause>(task.walkers);
    task.any_paused = memory.io.take<std::uint32_t>(1);
    plan.sliced_walks.emplace_back(&job, task);
  }
  return task;
}

struct HopTasks {
  std::vector<StepTask> steps;
  std::vector<FindTask> finds;
};

// Adds the job's steps to tasks[hop].
void plan_steps(const Job& job, const JobTask& job_task, std::vector<HopLaunch>& launches,
                std::vector<HopTasks>& tasks, Regions& memory) {
  std::map<std::uint32_t, Excluded> excluded;
  for (const auto& [relation, keys] : job.excluded) {
    excluded[relation] = {memory.stage(keys).data(), static_cast<std::uint32_t>(keys.size()),
                          job.excluded_by_id};
  }
  const bool plain = !job.disjoint && !job.may_have_gaps() && !has_large_edge_ids(*job.graph);
  std::uint32_t tile = divide_up(job.num_seeds(), kTileOccurrences);
  std::uint64_t occurrences = job.num_seeds();
  for (std::size_t hop = 0; hop < job.hops(); ++hop) {
    const std::uint32_t first_tile = tile;
    HopLaunch& launch = launches[hop];
    launch.expand.plain &= plain;
    const auto steps = job.steps_of(hop);
    StepTask task{.job = job_task,
                  .step_states = memory.blank.take<TileState>(steps.size()),
                  .keeps_repeats = job.keeps_repeats(hop)};
    for (const std::uint32_t i : steps) {
      const Step& step = job.steps[i];
      const std::uint32_t tiles = tiles_of(step.capacity);
      launch.pick_tiles = std::max(launch.pick_tiles, tiles);
      task.first_tile = std::exchange(tile, tile + tiles);
      task.graph = job.relation_of(i).csc;
      task.key = job.key_of(i);
      task.merge_states = memory.blank.take<TileState>(tiles);
      task.rule = step.rule;
      task.targets = step.targets;
      task.mark = job.mark_after(i);
      task.first_source = job.sources_of(i).first;
      task.num_sources = job.sources_of(i).num_nodes;
      task.excluded = excluded.contains(step.relation) ? excluded[step.relation] : Excluded{};
      task.capacity = step.capacity;
      tasks[hop].steps.push_back(with_scratch(task, static_cast<std::uint32_t>(job.max_targets(i)),
                                              launch.expand, memory));
      ++task.earlier_steps;
      task.earlier_capacity += step.capacity.edges;
    }
    launch.jobs += steps.empty() ? 0 : 1;
    if (steps.empty() || task.keeps_repeats) continue;
    occurrences += task.earlier_capacity;
    tasks[hop].finds.push_back(
        plan_find(job, job_task.buckets, {first_tile, tile - first_tile}, occurrences, launch));
  }
}

}  // namespace

BurstPlan plan_burst(std::span<const Job* const> jobs, Regions& memory) {
  BurstPlan plan;
  std::vector<JobIo> job_io;
  std::vector<WalkTask> walks;
  std::vector<GatherTask> gathers;
  std::vector<BlockTask> blocks;
  std::vector<HopTasks> steps;
  std::uint32_t lists = 0;
  const auto attributes = plan_staging(jobs, plan.staging, memory);
  for (const Job* job : jobs) {
    const auto place = static_cast<std::uint32_t>(job_io.size());
    JobIo& io = job_io.emplace_back(plan_io(*job, plan, memory));
    if (const Walk* const walk = job->find<Walk>())
      walks.push_back(plan_walk(*job, *walk, io, plan, memory));
    const GatherTask gather{io, memory.stage(attributes[place]).data(),
                            static_cast<std::uint32_t>(job->attributes.size()), place, lists};
    if (job->blocks) {
      blocks.push_back(plan_blocks(*job, *job->blocks, gather, plan.blocks, memory));
    } else if (!job->attributes.empty()) {
      gathers.push_back(gather);
      plan.gathers.widens |= std::ranges::any_of(job->attributes, &AttributeView::is_narrow);
    }
    lists += static_cast<std::uint32_t>(job->lists.size());
    steps.resize(std::max<std::size_t>(steps.size(), job->hops()));
    plan.hops.resize(steps.size());
    plan_steps(*job, io.job, plan.hops, steps, memory);
  }
  plan.jobs.tasks = memory.stage(job_io);
  plan.walks.tasks = memory.stage(walks);
  plan.gathers.tasks = memory.stage(gathers);
  finish_plan(plan.blocks, blocks, memory);
  for (std::size_t hop = 0; hop < steps.size(); ++hop) {
    plan.hops[hop].expand.tasks = memory.stage(steps[hop].steps);
    plan.hops[hop].finds = memory.stage(steps[hop].finds);
  }
  return plan;
}

ExpandLaunch<PickTask> plan_pick_work(std::span<const PickWork> all_work, Regions& memory) {
  ExpandLaunch<PickTask> launch;
  std::vector<PickTask> tasks;
  for (const PickWork& work : all_work) {
    const PickTask task{.graph = work.graph,
                        .part = work.part,
                        .buffer = work.buffer,
                        .key = work.key,
                        .wanted = memory.stage(Outcome(1)).data(),
                        .rule = work.rule,
                        .capacity = {work.demand.edges, UINT64_MAX},
                        .targets = work.demand.targets};
    tasks.push_back(with_scratch(task, task.targets, launch, memory));
  }
  launch.tasks = memory.stage(tasks);
  return launch;
}

}  // namespace hopd::kernels
