#pragma once

#include <algorithm>
#include <chrono>
#include <optional>
#include <vector>

#include "kernels/rules/fetch.h"
#include "kernels/rules/frontier.h"
#include "kernels/rules/part.h"
#include "kernels/rules/pick.h"
#include "kernels/rules/result_layout.h"

namespace hopd::kernels {

struct Hop {
  PickRule rule;
  Capacity capacity;
};

// One sample to draw. Samplers check nothing: every seed must be a node of the graph, and the
// seeds and capacities together at most kMaxJobSize.
struct Job {
  CscView graph;
  std::vector<NodeId> seeds;
  std::vector<Hop> hops;
  std::uint64_t seed = 0;
  Frontier frontier = Frontier::newest;
  bool edge_ids = false;
  bool induced = false;  // One hop that adds no nodes, and keeps only the edges among the seeds.
  const PartIndex* part = nullptr;  // Set if `graph` is only this rank's part: see router.h.
  bool far_result = false;          // Its result lies on another GPU, and is copied there.
  std::chrono::steady_clock::time_point asked_at{};
  std::vector<TableView> tables;  // At most kMaxTables. Those of edges need `edge_ids`.
  std::uint64_t most_result_bytes = UINT64_MAX;  // A larger result would be refused.
  bool disjoint = false;                         // Each seed has a tree of its own.
  std::vector<Time> seed_times;  // One a seed, if the hops have a time rule. Needs `disjoint`.
  std::vector<std::uint64_t> excluded;  // Excluded::pairs.

  std::uint64_t request_bytes() const {
    return seeds.size() * sizeof(NodeId) + (seed_times.size() + excluded.size()) * sizeof(Time);
  }

  Extras extras() const { return {edge_ids, disjoint}; }

  bool may_have_gaps() const {
    return induced || !excluded.empty() || std::ranges::any_of(hops, [&](const Hop& hop) {
             return part != nullptr ? hop.rule.leaves_gaps()
                                    : hop.rule.strategy == Strategy::weighted;
           });
  }

  // The most distinct nodes that so many edges can come from.
  std::uint64_t max_sources(std::uint64_t edges) const {
    return disjoint ? edges : std::min<std::uint64_t>(edges, graph.num_nodes);
  }

  bool gathers(bool of_edges) const {
    return std::ranges::count(tables, of_edges, &TableView::of_edges) > 0;
  }

  // Needs `part`.
  RowBook row_book(bool of_edges) const { return {*part, graph.num_nodes, of_edges}; }

  // In int64 elements, for a sample of these sizes.
  std::uint64_t result_size(Progress total) const {
    const ResultLayout layout = result_layout(total, extras());
    return tables.empty() ? layout.end : table_start(layout, total, tables.data(), tables.size());
  }

  std::uint64_t largest_result_size() const {
    const std::uint64_t edges = edge_capacity();
    return result_size({static_cast<Position>(max_nodes(edges)), static_cast<Position>(edges)});
  }

  std::uint64_t edge_capacity() const {
    std::uint64_t edges = 0;
    for (const Hop& hop : hops) edges += hop.capacity.edges;
    return edges;
  }

  // The most nodes that `edges` edges can bring the sample to.
  std::uint64_t max_nodes(std::uint64_t edges) const {
    return seeds.size() + (induced ? 0 : max_sources(edges));
  }

  // The most rows that `hop` can expand if no hop before it overflows.
  std::uint64_t max_rows(std::size_t hop) const {
    if (hop == 0) return seeds.size();
    if (frontier == Frontier::newest) {
      return max_sources(hops[hop - 1].capacity.edges);
    }
    std::uint64_t edges = 0;
    for (std::size_t earlier = 0; earlier < hop; ++earlier) edges += hops[earlier].capacity.edges;
    return max_nodes(edges);
  }
};

// The sizes that a job reached: the seeds' entry, then one a hop.
using Outcome = std::vector<Progress>;

// The first hop that wanted more than its capacity. Nothing after it means anything.
inline std::optional<std::size_t> overflowed_hop(const Job& job, const Outcome& outcome) {
  for (std::size_t hop = 0; hop < job.hops.size(); ++hop) {
    if (!job.hops[hop].capacity.holds(outcome[hop + 1])) return hop;
  }
  return std::nullopt;
}

}  // namespace hopd::kernels
