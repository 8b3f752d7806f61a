#include "tests/support/edge_lists.h"

#include <numeric>
#include <random>

namespace hopd::test {

Edges small_tree() { return {5, {1, 2, 3}, {0, 0, 1}}; }

Edges star(std::int64_t leaves) {
  Edges edges{.num_nodes = leaves + 1};
  for (std::int64_t leaf = 1; leaf <= leaves; ++leaf) edges.add(leaf, 0);
  return edges;
}

Edges random_edges(std::int64_t num_nodes, std::int64_t num_edges, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::uniform_int_distribution<std::int64_t> node(0, num_nodes - 1);
  Edges edges{.num_nodes = num_nodes};
  for (std::int64_t i = 0; i < num_edges; ++i) {
    const std::int64_t source = node(random);
    edges.add(source, node(random));
  }
  return edges;
}

Edges skewed_edges(std::int64_t num_nodes, std::int64_t num_edges, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::uniform_real_distribution<double> unit(0, 1);
  const auto low_node = [&](double share) {
    const double u = unit(random);
    return static_cast<std::int64_t>(u * u * u * share * static_cast<double>(num_nodes));
  };
  Edges edges{.num_nodes = num_nodes};
  for (std::int64_t i = 0; i < num_edges; ++i) {
    const std::int64_t source = low_node(1.0);
    edges.add(source, low_node(0.8));
  }
  return edges;
}

Ids first_ids(std::int64_t count) {
  Ids ids(count);
  std::iota(ids.begin(), ids.end(), 0);
  return ids;
}

}  // namespace hopd::test
