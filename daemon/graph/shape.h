// Degree statistics, from which an engine estimates how large a sample will be.
#pragma once

#include <cstdint>
#include <vector>

namespace hopd::daemon {

struct RelationShape {
  std::uint64_t num_edges = 0;
  double mean_degree = 0;
  double mean_source_degree = 0;  // Of a node reached over an edge, so hubs weigh more.
};

using GraphShape = std::vector<RelationShape>;

}  // namespace hopd::daemon
