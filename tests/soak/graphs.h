// The graphs of a soak. Every process makes the same ones for itself.
#pragma once

#include <hopd/client.h>

#include <array>
#include <cstring>

#include "tests/end_to_end/fixture.h"

namespace hopd::test {

// Loaded once, and never dropped.
inline constexpr std::array kLastingGraphs{"replicated", "by-hash", "by-range"};

// Clients load, overwrite and drop these, each time with one of kVariants contents.
inline constexpr std::array kPassingGraphs{"passing-a", "passing-b"};
inline constexpr int kVariants = 4;

// A variant is known by its node count.
inline constexpr std::int64_t kSoakNodes = 2000;

inline Edges soak_edges(std::int64_t variant) {
  Edges edges = skewed_edges(kSoakNodes + variant, 30'000, variant);
  for (std::int64_t edge = 0; edge < std::ssize(edges.sources); ++edge) {
    edges.weights.push_back(static_cast<double>(edge % 7));
    edges.times.push_back(edge * 37 % 100);
  }
  return edges;
}

inline std::int64_t label_of(std::int64_t node, std::int64_t num_nodes) { return node * num_nodes; }

inline Graph load_with_labels(const Client& client, const std::string& name, const Edges& edges,
                              const LoadOptions& options) {
  Ids labels = first_ids(edges.num_nodes);
  for (std::int64_t& node : labels) node = label_of(node, edges.num_nodes);
  EdgeList list = list_of(edges);
  list.node_attrs.push_back({{"label", DType::int64, {edges.num_nodes}}, labels.data()});
  return client.load(name, list, options);
}

inline Ids values_of(const Tensor& rows) {
  const std::vector<std::byte> bytes = rows.to_bytes();
  Ids values(rows.shape()[0]);
  if (!bytes.empty()) std::memcpy(values.data(), bytes.data(), bytes.size());
  return values;
}

}  // namespace hopd::test
