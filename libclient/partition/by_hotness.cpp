#include "libclient/partition/by_hotness.h"

#include <algorithm>
#include <numeric>

#include "kernels/rules/pick.h"

namespace hopd::partition {
namespace {

using Heat = std::vector<float>;

constexpr double kMostLoad = 1.05;  // The most that a rank may hold, relative to an even share.

// Each pass moves seeds to the ranks that own them, which draws their neighbours after them.
constexpr int kPasses = 4;

// With fewer edges, starting CUDA takes longer than the work.
constexpr std::uint64_t kEdgesWorthAGpu = 20'000'000;

Heat spread(const Topology& graph, Heat chances, std::span<const std::uint32_t> fanouts) {
#ifdef HOPD_WITH_CUDA
  try {
    if (graph.num_edges() >= kEdgesWorthAGpu) {
      return kernels::hotness_on_gpu(0, graph.edges(), chances, fanouts);
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the CPU gives the same bits.
  }
#endif
  return kernels::hotness_on_cpu(graph.edges(), std::move(chances), fanouts);
}

// Returns the chance that a batch reads each column. The last hop's fanout is left out, since the
// nodes that it finds are never expanded.
Heat heat_from(const Topology& graph, const Nodes& seeds, const Training& training) {
  Heat chances(graph.num_nodes());
  const float each = static_cast<float>(training.batch_size) / static_cast<float>(seeds.size());
  for (const std::uint32_t seed : seeds) chances[seed] = std::min(each, 1.0F);
  std::vector<std::uint32_t> fanouts;
  for (std::size_t hop = 0; hop + 1 < training.fanouts.size(); ++hop) {
    fanouts.push_back(static_cast<std::uint32_t>(
        std::min<std::uint64_t>(training.fanouts[hop], kernels::kWholeColumn)));
  }
  return spread(graph, std::move(chances), fanouts);
}

Nodes all_nodes(const Topology& graph) {
  Nodes nodes(graph.num_nodes());
  std::iota(nodes.begin(), nodes.end(), 0);
  return nodes;
}

// Returns each rank's seeds: its own list, or those it owns, or an even slice if `owners` is empty.
std::vector<Nodes> seeds_by_rank(const Topology& graph, const Training& training,
                                 const Nodes& owners, std::uint32_t ranks) {
  if (training.seeds.size() == ranks) return training.seeds;
  const Nodes seeds = training.seeds.empty() ? all_nodes(graph) : training.seeds.front();
  std::vector<Nodes> shares(ranks);
  for (std::size_t i = 0; i < seeds.size(); ++i) {
    shares[owners.empty() ? i * ranks / seeds.size() : owners[seeds[i]]].push_back(seeds[i]);
  }
  return shares;
}

Nodes by_falling(const Topology& graph, const std::vector<float>& merits) {
  Nodes nodes = all_nodes(graph);
  std::ranges::sort(nodes, {}, [&](std::uint32_t node) { return std::pair(-merits[node], node); });
  return nodes;
}

// Nodes are placed in order of how much heat they would lose on their second-best rank.
Nodes assign(const Topology& graph, const std::vector<Heat>& heats) {
  std::vector<float> stakes(graph.num_nodes());
  for (std::uint32_t node = 0; node < graph.num_nodes(); ++node) {
    float best = 0;
    float second = 0;
    for (const Heat& heat : heats) {
      second = std::max(second, std::min(best, heat[node]));
      best = std::max(best, heat[node]);
    }
    stakes[node] = best - second;
  }

  const auto ranks = static_cast<double>(heats.size());
  std::vector<double> node_loads(heats.size());
  std::vector<double> edge_loads(heats.size());
  Nodes owners(graph.num_nodes());
  for (const std::uint32_t node : by_falling(graph, stakes)) {
    const double as_node = ranks / graph.num_nodes();
    const double as_edges = ranks * graph.degree(node) / static_cast<double>(graph.num_edges() + 1);
    // A node goes to the hottest rank that has room, or else to the least loaded.
    const auto merit = [&](std::uint32_t rank) {
      const double load = std::max(node_loads[rank] + as_node, edge_loads[rank] + as_edges);
      return std::pair(load <= kMostLoad ? heats[rank][node] : -1, -load);
    };
    std::uint32_t owner = 0;
    for (std::uint32_t rank = 1; rank < heats.size(); ++rank) {
      if (merit(rank) > merit(owner)) owner = rank;
    }
    owners[node] = owner;
    node_loads[owner] += as_node;
    edge_loads[owner] += as_edges;
  }
  return owners;
}

}  // namespace

Nodes owners_by_hotness(const Topology& graph, const Training& training, std::uint32_t ranks) {
  if (ranks == 1) return Nodes(graph.num_nodes());
  Nodes owners;
  for (int pass = 0; pass < (training.seeds.size() == ranks ? 1 : kPasses); ++pass) {
    std::vector<Heat> heats;
    heats.reserve(ranks);
    for (const Nodes& seeds : seeds_by_rank(graph, training, owners, ranks))
      heats.push_back(heat_from(graph, seeds, training));
    owners = assign(graph, heats);
  }
  return owners;
}

Nodes hottest_columns(const Topology& graph, const Training& training, const Nodes& owners,
                      std::uint32_t ranks, protocol::Amount budget) {
  std::uint64_t left = budget.of(graph.num_edges());
  if (left == 0) return {};
  const auto size_of = [&](std::uint32_t node) {
    return budget.is_share() ? graph.degree(node) : graph.column_bytes(node);
  };
  Heat worth(graph.num_nodes());
  const std::vector<Nodes> seeds = seeds_by_rank(graph, training, owners, ranks);
  for (std::uint32_t rank = 0; rank < ranks; ++rank) {
    const Heat heat = heat_from(graph, seeds[rank], training);
    for (std::uint32_t node = 0; node < graph.num_nodes(); ++node) {
      if (owners[node] == rank || graph.degree(node) == 0) continue;
      worth[node] += heat[node] / static_cast<float>(size_of(node));
    }
  }
  Nodes rows;
  for (const std::uint32_t node : by_falling(graph, worth)) {
    // An empty column is never asked for.
    if (graph.degree(node) == 0 || size_of(node) > left) continue;
    left -= size_of(node);
    rows.push_back(node);
  }
  return rows;
}

}  // namespace hopd::partition
