#include "tools/bench/sample_check.h"

#include <algorithm>
#include <stdexcept>

namespace hopd::bench {
namespace {

void require(bool holds, const char* what) {
  if (!holds) throw std::runtime_error(std::string("a timed sample is wrong: ") + what);
}

bool all_distinct(std::vector<std::int64_t> values) {
  std::ranges::sort(values);
  return std::ranges::adjacent_find(values) == values.end();
}

std::int64_t entry_of(const Csc& graph, std::int64_t begin, std::int64_t end, std::int64_t id) {
  const auto ids = graph.edge_ids.begin();
  return graph.edge_ids.empty() ? id : std::find(ids + begin, ids + end, id) - ids;
}

}  // namespace

void check_sample(const Csc& graph, std::span<const std::int64_t> seeds,
                  std::span<const std::int64_t> fanouts, const Batch& batch) {
  const std::vector<std::int64_t> node = batch.node.to_vector();
  const std::vector<std::int64_t> row = batch.row.to_vector();
  const std::vector<std::int64_t> col = batch.col.to_vector();
  const std::vector<std::int64_t> edge = batch.edge.to_vector();
  require(node.size() >= seeds.size() && std::equal(seeds.begin(), seeds.end(), node.begin()),
          "it does not start with its seeds");
  require(all_distinct(node) && all_distinct(edge), "it repeats a node or an edge");

  std::size_t at = 0;
  std::int64_t target = 0;
  std::int64_t numbered = std::ssize(seeds);
  for (std::size_t hop = 0; hop < fanouts.size(); ++hop) {
    const std::int64_t frontier_end = numbered;
    const std::size_t first_edge = at;
    for (; target < frontier_end; ++target) {
      const std::int64_t begin = graph.offsets[node.at(target)];
      const std::int64_t end = graph.offsets[node.at(target) + 1];
      for (std::int64_t left = std::min(fanouts[hop], end - begin); left > 0; --left, ++at) {
        const std::int64_t entry = entry_of(graph, begin, end, edge.at(at));
        require(col.at(at) == target && entry >= begin && entry < end,
                "an edge is not its target's");
        require(row.at(at) <= numbered && node.at(row[at]) == graph.sources[entry],
                "an edge has the wrong source");
        if (row[at] == numbered) ++numbered;
      }
    }
    require(batch.num_sampled_nodes.at(hop + 1) == numbered - frontier_end &&
                batch.num_sampled_edges.at(hop) == static_cast<std::int64_t>(at - first_edge),
            "its counts are off");
  }
  require(at == row.size() && numbered == std::ssize(node), "it has too much");
}

}  // namespace hopd::bench
