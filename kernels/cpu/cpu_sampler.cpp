#include "kernels/cpu/cpu_sampler.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "kernels/cpu/picker.h"
#include "kernels/cpu/prefetch.h"
#include "kernels/cpu/steps.h"

namespace hopd::kernels {
namespace {

constexpr Position kTileTargets = 1024;
constexpr Position kPrefetchTargets = 32;

// Some targets of one step: what a thread takes at a time.
struct Tile {
  Workspace* work;
  std::uint32_t step;
  Range targets;
  Column* columns = nullptr;  // Saved for drawing, since finding each is a cache miss or a search.
  Tail* tails = nullptr;      // Likewise, if the relation has an overlay.
  std::uint64_t edges = 0;
  std::uint64_t scores = 0;
  std::uint64_t first_edge = 0;
};

// A changed column is a miss for its newest change's number, and then one for that change.
void prefetch_changes(const History& history, std::span<const NodeId> nodes) {
  const auto newest = [&](std::size_t i) {
    return history.newest + std::min<std::uint64_t>(nodes[i], history.keys - 1);
  };
  for_each_prefetched(
      history.keys > 0 ? nodes.size() : 0, kPrefetchTargets,
      [&](std::size_t i) { __builtin_prefetch(newest(i)); },
      [&](std::size_t i) {
        __builtin_prefetch(history.cells + __atomic_load_n(newest(i), __ATOMIC_RELAXED));
      });
}

void count_edges(Tile& tile) {
  const Job& job = *tile.work->job;
  const CscView graph = job.relation_of(tile.step).csc;
  const PickRule rule = job.steps[tile.step].rule;
  const NodeId* const nodes = tile.work->nodes.data() + tile.targets.begin;
  prefetch_changes(graph.overlay.history, {nodes, tile.targets.count});
  for_each_prefetched(
      tile.targets.count, kPrefetchTargets,
      [&](std::size_t i) { __builtin_prefetch(graph.offsets + nodes[i]); },
      [&](std::size_t i) {
        const Position target = tile.targets.begin + static_cast<Position>(i);
        tile.columns[i] = tile.work->column_of(graph, rule, target);
        if (graph.overlay.is_present) tile.tails[i] = tail_of(graph, tile.columns[i]);
      });
  // The sums are local because a Tile shares its cache line with another thread's.
  std::uint64_t edges = 0;
  std::uint64_t scores = 0;
  for (const Column column : std::span(tile.columns, tile.targets.count)) {
    const PickPlan plan = plan_column(rule, column.degree);
    edges += plan.count;
    scores += scores_for(plan, column.degree);
  }
  tile.edges = edges;
  tile.scores = scores;
}

// Leaves each pick's offset in `sources`.
void draw_offsets(const Tile& tile) {
  Workspace& work = *tile.work;
  const CscView graph = work.job->relation_of(tile.step).csc;
  const PickRule rule = work.job->steps[tile.step].rule;
  const RandomKey key = work.job->key_of(tile.step);
  Picker picker;
  std::uint64_t edge = tile.first_edge;
  for (Position i = 0; i < tile.targets.count; ++i) {
    const Position position = tile.targets.begin + i;
    const PickPlan plan = plan_column(rule, tile.columns[i].degree);
    picker.pick(plan,
                {graph, rule.strategy, key_for(rule.strategy, key, position), tile.columns[i]},
                work.sources.data() + edge);
    std::fill_n(work.targets.data() + edge, plan.count, position);
    edge += plan.count;
  }
}

// This is a pass of its own because drawing's mispredicted branches keep few misses in flight.
template <bool kHasOverlay>
void read_sources(const Tile& tile) {
  constexpr std::uint64_t kPrefetchEdges = 96;
  Workspace& work = *tile.work;
  CscView graph = work.job->relation_of(tile.step).csc;
  graph.overlay.is_present = kHasOverlay;  // The compiler then drops the test.
  const Strategy strategy = work.job->steps[tile.step].rule.strategy;
  std::uint32_t* const sources = work.sources.data() + tile.first_edge;
  const Position* const targets = work.targets.data() + tile.first_edge;
  EdgeOffset* const ids = work.job->edge_ids ? work.edge_ids.data() + tile.first_edge : nullptr;
  const auto entry_of = [=](std::uint64_t edge) {
    const Position i = targets[edge] - tile.targets.begin;
    return kHasOverlay ? entry_at(graph, tile.columns[i], tile.tails[i], sources[edge])
                       : tile.columns[i].begin + sources[edge];
  };
  const auto prefetch = [=](std::uint64_t edge) {
    constexpr int kIntoL2 = 2;  // L2 can await more misses at once than L1.
    const EdgeOffset entry = entry_of(edge);
    __builtin_prefetch(source_at(graph, entry), 0, kIntoL2);
    if (ids != nullptr && graph.edge_ids != nullptr && !graph.is_in_overlay(entry)) {
      __builtin_prefetch(graph.edge_ids + entry, 0, kIntoL2);
    }
  };
  for_each_prefetched(tile.edges, kPrefetchEdges, prefetch, [=](std::uint64_t edge) {
    const EdgeOffset entry = entry_of(edge);
    sources[edge] = is_gap(graph, strategy, entry) ? kNone : *source_at(graph, entry);
    if (ids != nullptr) ids[edge] = graph.edge_id(entry);
  });
}

// Compacts the step's picks to start at `kept`, without gaps or excluded edges. Returns their end.
Position close_gaps(Workspace& work, std::uint32_t step, Position kept) {
  const auto listed = work.job->excluded.find(work.job->steps[step].relation);
  Excluded excluded{};
  if (listed != work.job->excluded.end()) {
    excluded = {listed->second.data(), static_cast<std::uint32_t>(listed->second.size()),
                work.job->excluded_by_id};
  }
  const Position end = work.after(step).pick_end;
  for (Position edge = work.first_pick(step); edge < end; ++edge) {
    const NodeId source = work.sources[edge];
    const EdgeOffset id = work.job->edge_ids ? work.edge_ids[edge] : 0;
    if (source == kNone ||
        (excluded.count > 0 && excluded.has(source, work.nodes[work.targets[edge]], id))) {
      continue;
    }
    work.sources[kept] = source;
    work.targets[kept] = work.targets[edge];
    if (work.job->edge_ids) work.edge_ids[kept] = id;
    ++kept;
  }
  return kept;
}

// Enters the job's nodes up to mark `marks` in its numbering, with room for `most_new` more.
void start_numbering(Workspace& work, std::uint32_t marks, std::size_t most_new) {
  const Job& job = *work.job;
  const std::size_t most = work.nodes.size() + most_new;
  job.disjoint ? work.tree_numbering.reset(most)
               : work.numbering.reserve(most, job.graph->num_nodes());
  for (std::uint32_t mark = 1; mark <= marks; ++mark) {
    const Range run = Marks{mark - 1, mark}.range(work.progress.data());
    if (!job.disjoint && run.begin < work.numbering.size()) continue;
    const auto nodes = std::span(work.nodes).subspan(run.begin, run.count);
    const NodeId first = job.graph->types[job.type_at(mark)].first;
    job.disjoint ? work.tree_numbering.enter(nodes, work.trees.data() + run.begin, first)
                 : work.numbering.enter(nodes, first);
  }
}

void merge_step(Workspace& work, std::uint32_t step) {
  const Job& job = *work.job;
  const NodeId first = job.sources_of(step).first;
  const Position begin = work.progress[job.mark_before(step)].edge_end;
  Position end = work.after(step).pick_end;
  const auto ids_from = [&](Position at) { return std::span(work.sources).subspan(at, end - at); };
  if (job.induces()) work.numbering.look_up(ids_from(work.first_pick(step)), first);
  if (job.may_have_gaps()) end = close_gaps(work, step, begin);
  if (job.keeps_repeats(job.steps[step].hop)) {
    const std::span sources = ids_from(begin);
    const auto first_new = static_cast<Position>(work.nodes.size());
    work.nodes.insert(work.nodes.end(), sources.begin(), sources.end());
    std::iota(sources.begin(), sources.end(), first_new);
  } else if (job.disjoint) {
    work.tree_numbering.number(ids_from(begin), first, work.targets.data() + begin, work.nodes,
                               work.trees);
  } else if (!job.induces()) {
    work.numbering.number(ids_from(begin), first, work.nodes);
  }
  work.after(step).node_end = static_cast<Position>(work.nodes.size());
  work.after(step).edge_end = end;
}

void merge_hop(Workspace& work, std::size_t hop) {
  const auto steps = work.job->steps_of(hop);
  if (steps.empty()) return;
  const Position picks = work.after(steps.back()).pick_end - work.first_pick(steps.front());
  if (picks > 0 && !work.job->keeps_repeats(hop)) {
    start_numbering(work, work.job->mark_before(steps.front()), work.job->induces() ? 0 : picks);
  }
  for (const std::uint32_t step : steps) merge_step(work, step);
}

std::vector<Tile> frontier_tiles(Workspace& work, std::size_t hop) {
  std::vector<Tile> tiles;
  std::size_t total = 0;
  for (const std::uint32_t step : work.job->steps_of(hop)) {
    const Range targets = work.frontier(step);
    total += targets.count;
    for (Position done = 0; done < targets.count; done += kTileTargets) {
      tiles.push_back(
          {&work, step, {targets.begin + done, std::min(kTileTargets, targets.count - done)}});
    }
  }
  grow_to(work.columns, total);
  grow_to(work.tails, total);
  for (std::size_t next = 0; Tile & tile : tiles) {
    tile.columns = work.columns.data() + next;
    tile.tails = work.tails.data() + next;
    next += tile.targets.count;
  }
  return tiles;
}

void expand_hop(Workspace& work, std::size_t hop, ThreadPool& pool) {
  std::vector<Tile> tiles = frontier_tiles(work, hop);
  pool.for_each(tiles.size(), [&](std::size_t i) {
    if (!work.is_abandoned()) count_edges(tiles[i]);
  });
  for (Tile& tile : tiles) {
    Progress& wanted = work.after(tile.step);
    tile.first_edge = wanted.edges_wanted;
    wanted.edges_wanted += tile.edges;
    wanted.scores_wanted += tile.scores;
  }
  std::erase_if(tiles, [&](const Tile& tile) { return !work.fits(tile.step); });
  work.place_picks(hop);
  for (Tile& tile : tiles) tile.first_edge += work.first_pick(tile.step);
  pool.for_each(tiles.size(), [&](std::size_t i) {
    if (work.is_abandoned()) return;
    draw_offsets(tiles[i]);
    work.job->relation_of(tiles[i].step).csc.overlay.is_present ? read_sources<true>(tiles[i])
                                                                : read_sources<false>(tiles[i]);
  });
}

}  // namespace

void CpuSampler::begin(std::span<const Job* const> jobs) {
  queued_.clear();
  grow_to(workspaces_, jobs.size());
  burst_ = std::span(workspaces_).first(jobs.size());
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    Workspace& work = burst_[i];
    work.job = jobs[i];
    work.attributes = jobs[i]->attributes;
    work.failed_rank.reset();
    work.nodes = jobs[i]->seeds;
    work.numbering.clear();
    work.trees.resize(jobs[i]->disjoint ? work.nodes.size() : 0);
    std::iota(work.trees.begin(), work.trees.end(), 0);
    work.progress = jobs[i]->first_outcome();
  }
}

void CpuSampler::walk() { take_walks(burst_, pool_); }

void CpuSampler::expand(std::size_t hop) {
  queued_.emplace_back([this, hop](Workspace& work) { expand_hop(work, hop, pool_); });
}

void CpuSampler::merge(std::size_t hop) {
  queued_.emplace_back([hop](Workspace& work) { merge_hop(work, hop); });
}

void CpuSampler::run_queued_steps() {
  if (queued_.empty()) return;
  const std::vector<QueuedStep> steps = std::exchange(queued_, {});
  pool_.for_each(burst_.size(), [&](std::size_t i) {
    for (const QueuedStep& step : steps) {
      if (!burst_[i].is_abandoned()) step(burst_[i]);
    }
  });
}

void CpuSampler::gather() {
  if (std::ranges::none_of(burst_, &Job::reads_disk, &Workspace::job)) return;
  run_queued_steps();
  stager_.stage(burst_);
}

std::vector<Outcome> CpuSampler::emit(std::span<const Result> results) {
  queued_.emplace_back([this, results](Workspace& work) {
    const Result result = results[&work - burst_.data()];
    work.job->blocks ? write_blocks(work, *work.job->blocks, result, pool_)
                     : write_result(work, result, pool_);
  });
  run_queued_steps();
  std::vector<Outcome> outcomes;
  for (const Workspace& work : burst_) outcomes.push_back(work.progress);
  return outcomes;
}

void CpuSampler::trim() {
  burst_ = {};
  workspaces_.clear();
  stager_.trim();
}

}  // namespace hopd::kernels
