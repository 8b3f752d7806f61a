// Degree statistics, from which an engine estimates how large a sample will be.
#pragma once

#include "daemon/graph/arrays.h"
#include "kernels/plan/graph_view.h"

namespace hopd::daemon {

struct RelationShape {
  std::uint64_t num_edges = 0;
  double mean_degree = 0;
  double mean_source_degree = 0;  // Of a node reached over an edge, so hubs weigh more.
};

using GraphShape = std::vector<RelationShape>;

// Reads a few thousand sources for each node type. `graph` views `arrays`.
GraphShape measure_shape(const GraphArrays& arrays, const kernels::GraphView& graph);

}  // namespace hopd::daemon
