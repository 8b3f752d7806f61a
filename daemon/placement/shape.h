// Statistics of a graph. From its degrees an engine estimates how large a sample will be.
#pragma once

#include <cstdint>
#include <vector>

namespace hopd::daemon {

struct RelationShape {
  std::uint64_t num_edges = 0;
  double mean_degree = 0;
  double mean_source_degree = 0;  // Of a node reached over an edge, so hubs weigh more.

  // Bounds on the times of the edges that this daemon holds.
  std::int64_t earliest = INT64_MAX;
  std::int64_t latest = INT64_MIN;
};

using GraphShape = std::vector<RelationShape>;

}  // namespace hopd::daemon
