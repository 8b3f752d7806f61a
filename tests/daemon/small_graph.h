#pragma once

#include <algorithm>

#include "daemon/graph/arrays.h"

namespace hopd::daemon {

// Two authors who write three papers. Each paper has `columns` features that equal its number plus
// `shift`. Paper 2 cites paper 0.
inline GraphArrays small_graph(shm::Budget& budget, float shift = 0, std::uint64_t columns = 2) {
  GraphManifest manifest{.content = {1, static_cast<std::uint64_t>(shift)},
                         .node_types = {{"author", 2}, {"paper", 3}},
                         .relations = {{"writes", 0, 1, 3, 2}, {"cites", 1, 1, 1, 1}}};
  for (RelationEntry& each : manifest.relations) each.input_edges = each.num_edges;
  add_topology_arrays(manifest, {{}, {}});
  manifest.arrays.push_back({"x", Domain::node, 1, "float32", {3, columns}, 12 * columns});
  GraphArrays arrays(manifest, budget);
  const auto fill = [&](std::uint32_t relation, const std::vector<int>& offsets,
                        const std::vector<int>& sources) {
    std::ranges::copy(
        offsets, arrays.array<std::uint64_t>(protocol::kOffsets, Domain::edge, relation).begin());
    std::ranges::copy(
        sources, arrays.array<std::uint32_t>(protocol::kSources, Domain::edge, relation).begin());
  };
  fill(0, {0, 2, 2, 3}, {0, 1, 1});
  fill(1, {0, 1, 1, 1}, {2});
  const std::span x = arrays.array<float>("x", Domain::node, 1);
  for (int paper = 0; paper < 3; ++paper)
    std::ranges::fill(x.subspan(paper * columns, columns), static_cast<float>(paper) + shift);
  arrays.seal();
  return arrays;
}

}  // namespace hopd::daemon
