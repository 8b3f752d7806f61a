#include "kernels/hotness.h"

#include "kernels/rules/hotness.h"

namespace hopd::kernels {

std::vector<float> hotness_on_cpu(const EdgeListView& graph, std::vector<float> chances,
                                  std::span<const std::uint32_t> fanouts) {
  std::vector<Hazard> hazards(chances.size());
  std::vector<Hazard> sums;
  for (const std::uint32_t fanout : fanouts) {
    sums.assign(chances.size(), 0);
    for (std::size_t node = 0; node < chances.size(); ++node) {
      hazards[node] = edge_hazard(chances[node], graph.degrees[node], fanout);
    }
    for (std::size_t edge = 0; edge < graph.sources.size(); ++edge) {
      spread_over_edge(graph.sources[edge], graph.targets[edge], graph.undirected, hazards.data(),
                       [&](NodeId node, Hazard hazard) { sums[node] += hazard; });
    }
    for (std::size_t node = 0; node < chances.size(); ++node) {
      chances[node] = chance_after(chances[node], sums[node]);
    }
  }
  return chances;
}

}  // namespace hopd::kernels
