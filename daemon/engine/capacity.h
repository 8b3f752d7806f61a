// How much room a job gets before its sizes are known.
#pragma once

#include <cstdint>

#include "kernels/job.h"

namespace hopd::daemon {

struct GraphShape {
  std::uint64_t num_edges = 0;
  double mean_degree = 0;
  double mean_source_degree = 0;  // Of a node reached over an edge. Hubs make it the larger.
};

// Reads a few thousand entries of a graph in host memory.
GraphShape measure_shape(kernels::CscView graph, std::uint64_t num_edges);

// Gives each hop its worst case if that is small, else an estimate; together at most `max_edges`.
void plan_capacities(kernels::Job& job, const GraphShape& shape, std::uint64_t max_edges);

// After `hop` overflowed: gives the hops through it exactly what they drew, and plans the rest
// again. Throws hopd::Error if they drew more than `max_edges`.
void raise_capacities(kernels::Job& job, const kernels::Outcome& outcome, std::size_t hop,
                      const GraphShape& shape, std::uint64_t max_edges);

}  // namespace hopd::daemon
