// Degree statistics, from which an engine estimates how large a sample will be.
#pragma once

#include <span>

#include "kernels/plan/graph_view.h"

namespace hopd::daemon {

struct RelationShape {
  std::uint64_t num_edges = 0;
  double mean_degree = 0;
  double mean_source_degree = 0;  // Of a node reached over an edge. Hubs make it the larger.
};

using GraphShape = std::vector<RelationShape>;

struct StoredRelation {
  std::uint64_t num_edges;
  std::span<const kernels::NodeId> sources;  // A part has only some.
};

// Reads a few thousand sources for each node type. `graph` is in host memory.
GraphShape measure_shape(const kernels::GraphView& graph, std::span<const StoredRelation> stored);

}  // namespace hopd::daemon
