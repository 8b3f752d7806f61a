// Degree statistics, from which an engine estimates how large a sample will be.
#pragma once

#include <span>

#include "kernels/plan/graph_view.h"

namespace hopd::daemon {

struct RelationShape {
  std::uint64_t num_edges = 0;
  double mean_degree = 0;
  double mean_source_degree = 0;  // Of a node reached over an edge, so hubs weigh more.
};

using GraphShape = std::vector<RelationShape>;

struct StoredRelation {
  std::uint64_t num_edges;
  std::span<const kernels::NodeId> sources;  // In a part, only the edges that it holds.
};

// Reads a few thousand sources for each node type. `graph` is in host memory.
GraphShape measure_shape(const kernels::GraphView& graph, std::span<const StoredRelation> stored);

}  // namespace hopd::daemon
