// Where the expanding kernels find their rows and leave their edges: in a job, for a HopTask, or
// in a parcel, for a PickTask. Reading an edge is apart from recording it so that a thread can have
// several reads of the graph in flight before it uses the first.
#pragma once

#include <cuda/atomic>

#include "kernels/cuda/node_table.cuh"

namespace hopd::kernels {

struct PickedEdge {
  NodeId source;
  EdgeOffset id;
};

__device__ inline Rows rows_of(const HopTask& task) {
  return frontier_rows(task.frontier, task.job.progress, task.hop);
}

__device__ inline Position first_edge_of(const HopTask& task) {
  return task.job.progress[task.hop].edge_end;
}

__device__ inline Progress& wanted_by(const HopTask& task) {
  return task.job.progress[task.hop + 1];
}

__device__ inline Column column_of(const HopTask& task, Position row) {
  return task.graph.column(task.job.nodes[row]);
}

__device__ inline RandomKey key_of(const HopTask& task, Position row) {
  return row_key(task.key, row);
}

__device__ inline PickedEdge read_edge(const HopTask& task, Position /*row*/, EdgeOffset entry) {
  return {__ldcs(task.graph.sources + entry),
          task.job.edge_ids != nullptr ? task.graph.edge_id(entry) : 0};
}

// Stores edge number `edge` of the sample, and enters its source for `merge`.
__device__ inline void record_edge(const HopTask& task, Position edge, Position row,
                                   PickedEdge picked) {
  const JobTask& job = task.job;
  job.links[edge] = job.kept != nullptr
                        ? find_slot(job.table, picked.source)
                        : claim_slot(job.table, picked.source, job.num_seeds + edge);
  __stcs(job.targets + edge, row);
  if (job.edge_ids != nullptr) __stcs(job.edge_ids + edge, picked.id);
}

__device__ inline Rows rows_of(const PickTask& task) { return {0, task.rows}; }
__device__ inline Position first_edge_of(const PickTask& /*task*/) { return 0; }
__device__ inline Progress& wanted_by(const PickTask& task) { return *task.wanted; }

__device__ inline Column column_of(const PickTask& task, Position row) {
  return held_column(task.graph, task.part, task.parcel.rows[row].node);
}

__device__ inline RandomKey key_of(const PickTask& task, Position row) {
  return row_key(task.key, task.parcel.rows[row].position);
}

__device__ inline PickedEdge read_edge(const PickTask& task, Position row, EdgeOffset entry) {
  return {__ldcs(task.graph.sources + entry),
          task.parcel.edge_ids != nullptr
              ? held_edge_id(task.graph, task.part, task.parcel.rows[row].node, entry)
              : 0};
}

__device__ inline void record_edge(const PickTask& task, Position edge, Position /*row*/,
                                   PickedEdge picked) {
  task.parcel.sources[edge] = picked.source;
  if (task.parcel.edge_ids != nullptr) task.parcel.edge_ids[edge] = picked.id;
}

// Counts `scores` against the task, and returns its sum so far.
template <class Task>
__device__ std::uint64_t add_scores(const Task& task, std::uint64_t scores) {
  const cuda::atomic_ref<std::uint64_t, cuda::thread_scope_device> sum(
      wanted_by(task).scores_wanted);
  return sum.fetch_add(scores, cuda::memory_order_relaxed) + scores;
}

}  // namespace hopd::kernels
