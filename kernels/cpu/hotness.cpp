#include "kernels/hotness.h"

#include <atomic>

#include "kernels/cpu/for_each_node.h"
#include "kernels/rules/hotness.h"

namespace hopd::kernels {
namespace {

// spread(hazards, sums) adds each edge's target's hazard to its source's sum.
template <class DegreeOf, class Spread>
std::vector<float> hotness(ThreadPool& pool, std::vector<float> chances,
                           std::span<const std::uint32_t> fanouts, DegreeOf degree_of,
                           Spread spread) {
  std::vector<Hazard> hazards(chances.size());
  std::vector<Hazard> sums;
  for (const std::uint32_t fanout : fanouts) {
    sums.assign(chances.size(), 0);
    for_each_node(pool, chances.size(), [&](NodeId node) {
      hazards[node] = edge_hazard(chances[node], degree_of(node), fanout);
    });
    spread(hazards.data(), sums.data());
    for_each_node(pool, chances.size(),
                  [&](NodeId node) { chances[node] = chance_after(chances[node], sums[node]); });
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
  ThreadPool pool(1);
  return hotness(
      pool, std::move(chances), fanouts, [&](NodeId node) { return graph.degrees[node]; }, spread);
}

std::vector<float> hotness_on_cpu(CscView graph, std::vector<float> chances,
                                  std::span<const std::uint32_t> fanouts, std::size_t threads) {
  constexpr EdgeOffset kAhead = 16;
  ThreadPool pool(threads);
  const EdgeOffset edges = graph.offsets[graph.num_nodes];
  const auto spread = [&](const Hazard* hazards, Hazard* sums) {
    for_each_node(pool, graph.num_nodes, [&](NodeId node) {
      for (EdgeOffset edge = graph.offsets[node]; edge < graph.offsets[node + 1]; ++edge) {
        if (edge + kAhead < edges) __builtin_prefetch(sums + graph.sources[edge + kAhead], 1);
        std::atomic_ref(sums[graph.sources[edge]])
            .fetch_add(hazards[node], std::memory_order_relaxed);
      }
    });
  };
  return hotness(
      pool, std::move(chances), fanouts, [&](NodeId node) { return graph.column(node).degree; },
      spread);
}

}  // namespace hopd::kernels
