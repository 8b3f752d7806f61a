#include <algorithm>
#include <atomic>

#include "kernels/cpu/steps.h"

namespace hopd::kernels {
namespace {

// A tile's walkers take turns, so that their cache misses overlap.
constexpr Position kWalkersATile = 64;

constexpr PickRule kBySource{.limit = Limit::source};

void walk_tile(Workspace& work, const SortedHubs& hubs, Position first) {
  const Job& job = *work.job;
  const WalkRule rule = job.find<Walk>()->rule;
  const CscView graph = job.graph->relations[rule.relation].csc;
  const auto has = [&](Column column, NodeId source) {
    if (column.change != 0) return column_within(graph, column, kBySource, source).degree > 0;
    // A count is vectorised, and a search is not. Most searches fail anyway.
    return std::ranges::count(std::span(graph.sources + column.begin, column.degree), source) > 0;
  };
  std::vector<Walker> walkers;
  for (std::size_t i = first; i < job.seeds.size() && i < first + kWalkersATile; ++i) {
    walkers.emplace_back(work.nodes.data() + i * (rule.length + 1), job.seeds[i]);
  }
  const std::atomic_ref spent(work.progress[0].scores_wanted);
  for (std::uint32_t round = 0; !job.is_cancelled(); ++round) {
    std::uint64_t done = 0;
    for (Position i = 0; i < walkers.size(); ++i) {
      if (walkers[i].steps == rule.length) continue;
      done += walkers[i].play(graph, hubs, rule, rule.key_of(round, first + i), has);
      __builtin_prefetch(graph.offsets + walkers[i].current);
    }
    if (done == 0 || spent.fetch_add(done) + done > rule.most_work) return;
  }
}

}  // namespace

void take_walks(std::span<Workspace> burst, ThreadPool& pool) {
  std::vector<std::tuple<Workspace*, SortedHubs, Position>> tiles;
  for (Workspace& work : burst) {
    const Walk* const walk = work.job->find<Walk>();
    if (walk == nullptr) continue;
    const SortedHubs hubs = walk->find_hubs();
    work.nodes.assign(work.job->num_seeds(), 0);
    for (Position at = 0; at < work.job->seeds.size(); at += kWalkersATile) {
      tiles.emplace_back(&work, hubs, at);
    }
  }
  pool.for_each(tiles.size(), [&](std::size_t i) {
    const auto& [work, hubs, first] = tiles[i];
    walk_tile(*work, hubs, first);
  });
}

}  // namespace hopd::kernels
