#pragma once

#include <cstdint>
#include <vector>

namespace hopd::test {

using Ids = std::vector<std::int64_t>;

// Edge i runs from sources[i] to targets[i].
struct Edges {
  std::int64_t num_nodes = 0;
  Ids sources;
  Ids targets;
  std::vector<double> weights;  // Empty if there are none, like the next.
  Ids times;

  void add(std::int64_t source, std::int64_t target) {
    sources.push_back(source);
    targets.push_back(target);
  }
};

// 1>0 2>0 3>1, and node 4 alone.
Edges small_tree();

// Nodes 1 to `leaves` point to node 0.
Edges star(std::int64_t leaves);

// Both ends of each edge are uniform.
Edges random_edges(std::int64_t num_nodes, std::int64_t num_edges, std::uint64_t seed);

// Has hubs, empty columns, self loops and repeated edges.
Edges skewed_edges(std::int64_t num_nodes, std::int64_t num_edges, std::uint64_t seed);

// 0, 1, ..., count - 1.
Ids first_ids(std::int64_t count);

}  // namespace hopd::test
