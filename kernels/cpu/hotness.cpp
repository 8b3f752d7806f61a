#include "kernels/hotness.h"

#include "kernels/rules/hotness.h"

namespace hopd::kernels {
namespace {

// spread(hazards, sums) adds each edge's target's hazard to its source's sum.
template <class DegreeOf, class Spread>
std::vector<float> hotness(std::vector<float> chances, std::span<const std::uint32_t> fanouts,
                           DegreeOf degree_of, Spread spread) {
  std::vector<Hazard> hazards(chances.size());
  std::vector<Hazard> sums;
  for (const std::uint32_t fanout : fanouts) {
    sums.assign(chances.size(), 0);
    for (NodeId node = 0; node < chances.size(); ++node) {
      hazards[node] = edge_hazard(chances[node], degree_of(node), fanout);
    }
    spread(hazards.data(), sums.data());
    for (NodeId node = 0; node < chances.size(); ++node) {
      chances[node] = chance_after(chances[node], sums[node]);
    }
  }
  return chances;
}

}  // namespace

std::vector<float> hotness_on_cpu(const EdgeListView& graph, std::vector<float> chances,
                                  std::span<const std::uint32_t> fanouts) {
  const auto spread = [&](const Hazard* hazards, Hazard* sums) {
    for (std::size_t edge = 0; edge < graph.sources.size(); ++edge) {
      spread_over_edge(graph.sources[edge], graph.targets[edge], graph.undirected, hazards,
                       [&](NodeId node, Hazard hazard) { sums[node] += hazard; });
    }
  };
  return hotness(
      std::move(chances), fanouts, [&](NodeId node) { return graph.degrees[node]; }, spread);
}

std::vector<float> hotness_on_cpu(CscView graph, std::vector<float> chances,
                                  std::span<const std::uint32_t> fanouts) {
  const auto spread = [&](const Hazard* hazards, Hazard* sums) {
    for (NodeId node = 0; node < graph.num_nodes; ++node) {
      const Column column = graph.column(node);
      for (const NodeId source : std::span(graph.sources + column.begin, column.degree)) {
        sums[source] += hazards[node];
      }
    }
  };
  return hotness(
      std::move(chances), fanouts, [&](NodeId node) { return graph.column(node).degree; }, spread);
}

}  // namespace hopd::kernels
