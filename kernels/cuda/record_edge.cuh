// The two halves of taking an edge. They are apart so that a thread can have several reads of the
// graph in flight before it uses the first.
#pragma once

#include "kernels/cuda/node_table.cuh"

namespace hopd::kernels {

struct PickedEdge {
  NodeId source;
  EdgeOffset id;
};

__device__ inline PickedEdge read_edge(const HopTask& task, EdgeOffset entry) {
  return {__ldcs(task.graph.sources + entry),
          task.job.edge_ids != nullptr ? task.graph.edge_id(entry) : 0};
}

// Stores edge number `edge` of the sample, and enters its source for `merge`.
__device__ inline void record_edge(const JobTask& job, Position edge, Position target,
                                   PickedEdge picked) {
  job.links[edge] = job.kept != nullptr
                        ? find_slot(job.table, picked.source)
                        : claim_slot(job.table, picked.source, job.num_seeds + edge);
  __stcs(job.targets + edge, target);
  if (job.edge_ids != nullptr) __stcs(job.edge_ids + edge, picked.id);
}

}  // namespace hopd::kernels
