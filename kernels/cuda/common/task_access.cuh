// Where the expanding kernels find their targets and leave their edges: in a job for a StepTask, or
// in an exchange buffer for a PickTask. `read_edge` and `record_edge` are separate so that a thread
// can have several reads of the graph in flight before it uses the first.
#pragma once

#include <cuda/atomic>

#include "kernels/cuda/common/tasks.h"

namespace hopd::kernels {

struct PickedEdge {
  NodeId source;
  EdgeOffset id;
  Position target;
  Position pick;  // The pick's index in the job's scratch, or in the buffer.
};

// Most bursts use no weights, times, trees, gaps, hot columns or large ids. Their kernels call
// `as_plain` on their copy of the task, so that the compiler drops the code for those features.
__device__ inline void as_plain(PickRule& rule) {
  rule.limit = Limit::none;
  // min() would do, but ptxas 13.0 miscompiles a 16-bit one that is compared with its bound.
  __builtin_assume(rule.strategy <= Strategy::first);
}

__device__ inline void as_plain(JobTask& job) {
  job.kept = job.trees = job.edge_ids.high = nullptr;
  job.buckets.trees = nullptr;
  job.induced = false;
}

__device__ inline void as_plain(StepTask& task) {
  as_plain(task.rule);
  as_plain(task.job);
  task.excluded.count = 0;
  task.graph.hot = {};
}

__device__ inline void as_plain(PickTask& task) {
  as_plain(task.rule);
  task.buffer.unanswered = nullptr;
  task.graph.hot = {};
}

// Reads a source, from the hot copy if there is one. column_number() gives `entry`'s column.
template <class ColumnNumber>
__device__ NodeId source_at(const CscView& graph, Strategy strategy, EdgeOffset entry,
                            ColumnNumber column_number) {
  const HotColumns hot = graph.hot;
  const bool may_be_hot = hot.index != nullptr && !graph.is_in_overlay(entry);
  const std::uint32_t place = may_be_hot ? place_among(hot.index, column_number()) : kNone;
  const NodeId source =
      __ldcs(place != kNone ? hot.sources + (entry - hot.shifts[place]) : &graph.source(entry));
  return is_gap(graph, strategy, entry) ? kNone : source;
}

__device__ inline Range targets_of(const StepTask& task) {
  return task.targets.range(task.job.progress);
}

__device__ inline const Progress& start_of_hop(const StepTask& task) {
  return task.job.progress[task.mark - 1 - task.earlier_steps];
}

__device__ inline Position first_edge_of(const StepTask& task) {
  return start_of_hop(task).pick_end + task.earlier_capacity;
}

__device__ inline Progress& wanted_by(const StepTask& task) { return task.job.progress[task.mark]; }

__device__ inline Column column_of(const StepTask& task, Position target) {
  const Column whole = task.graph.column(task.job.nodes[target]);
  if (task.rule.limit == Limit::none) return whole;
  return column_within(task.graph, whole, task.rule, task.job.limits[task.job.trees[target]]);
}

// How many slots a target takes among the picks, gaps included.
__device__ inline std::uint32_t places_of(const StepTask& /*task*/, Position /*target*/,
                                          PickPlan plan) {
  return plan.count;
}

__device__ inline void mark_answered(const StepTask& /*task*/) {}

__device__ inline RandomKey key_of(const StepTask& task, Position target) {
  return key_for(task.rule.strategy, task.key, target);
}

__device__ inline PickedEdge read_edge(const StepTask& task, Position pick, Position target,
                                       EdgeOffset entry) {
  return {source_at(task.graph, task.rule.strategy, entry, [&] { return task.job.nodes[target]; }),
          task.job.edge_ids.low != nullptr ? task.graph.edge_id(entry) : 0, target, pick};
}

__device__ inline void record_edge(const StepTask& task, PickedEdge picked) {
  const JobTask& job = task.job;
  const auto [source, id, target, pick] = picked;
  const bool excluded = task.excluded.count > 0 && task.excluded.has(source, job.nodes[target], id);
  job.sources[pick] = excluded ? kNone : source;
  __stcs(job.targets + pick, target);
  if (job.edge_ids.low != nullptr) __stcs(job.edge_ids.low + pick, static_cast<std::uint32_t>(id));
  if (job.edge_ids.high != nullptr)
    __stcs(job.edge_ids.high + pick, static_cast<std::uint32_t>(id >> 32));
}

// The step's number of picks, or 0 if it overflowed. It is valid once the step is expanded.
__device__ inline Position picks_of(const StepTask& task) {
  const Progress& after = wanted_by(task);
  const Progress wanted{0, 0, after.edges_wanted, after.scores_wanted};
  return static_cast<Position>(task.capacity.holds(wanted) ? wanted.edges_wanted : 0);
}

__device__ inline Range tile_of_picks(const StepTask& task, std::uint32_t tile) {
  const Position picks = picks_of(task);
  const Position before = min(tile * kTileOccurrences, picks);
  return {first_edge_of(task) + before, min(picks - before, kTileOccurrences)};
}

__device__ inline EdgeOffset recorded_id(EdgeIds ids, Position pick) {
  return __ldcs(ids.low + pick) |
         (ids.high != nullptr ? EdgeOffset{__ldcs(ids.high + pick)} << 32 : 0);
}

__device__ inline Range targets_of(const PickTask& task) { return {0, task.targets}; }
__device__ inline Position first_edge_of(const PickTask& /*task*/) { return 0; }
__device__ inline Progress& wanted_by(const PickTask& task) { return *task.wanted; }

__device__ inline Column column_of(const PickTask& task, Position target) {
  const Column whole = held_column(task.graph, task.part, task.buffer.targets[target].node);
  if (task.rule.limit == Limit::none) return whole;
  return column_within(task.graph, whole, task.rule, task.buffer.limits[target]);
}

__device__ inline std::uint32_t places_of(const PickTask& task, Position target, PickPlan plan) {
  if (task.rule.limit == Limit::none) return plan.count;
  return plan_column(task.rule,
                     held_column(task.graph, task.part, task.buffer.targets[target].node).degree)
      .count;
}

__device__ inline void mark_answered(const PickTask& task) {
  if (task.buffer.unanswered != nullptr) *task.buffer.unanswered = 0;
}

__device__ inline RandomKey key_of(const PickTask& task, Position target) {
  return key_for(task.rule.strategy, task.key, task.buffer.targets[target].position);
}

__device__ inline PickedEdge read_edge(const PickTask& task, Position pick, Position target,
                                       EdgeOffset entry) {
  const NodeId node = task.buffer.targets[target].node;
  return {source_at(task.graph, task.rule.strategy, entry, [&] { return task.part.row_of(node); }),
          task.buffer.edge_ids != nullptr ? held_edge_id(task.graph, task.part, node, entry) : 0,
          target, pick};
}

__device__ inline void record_edge(const PickTask& task, PickedEdge picked) {
  task.buffer.sources[picked.pick] = picked.source;
  if (task.buffer.edge_ids != nullptr) task.buffer.edge_ids[picked.pick] = picked.id;
}

template <class Task>
__device__ Draws draws_of(const Task& task, Position target, Column column) {
  return {task.graph, task.rule.strategy, key_of(task, target), column};
}

// Adds `scores` to the task's `scores_wanted`, and returns the new total.
template <class Task>
__device__ std::uint64_t add_scores(const Task& task, std::uint64_t scores) {
  const cuda::atomic_ref<std::uint64_t, cuda::thread_scope_device> sum(
      wanted_by(task).scores_wanted);
  return sum.fetch_add(scores, cuda::memory_order_relaxed) + scores;
}

}  // namespace hopd::kernels
