#include "libclient/import/graph/mirrors.h"

#include <algorithm>
#include <tuple>

namespace hopd::import {
namespace {

using PairKey = std::tuple<std::uint32_t, std::uint32_t, std::size_t>;

// An edge and its reverse get the same key if their attributes are equal.
PairKey pair_key(const EdgeFile& edges, std::size_t row) {
  std::size_t values = 0;
  for (const AttributeFile& each : edges.attrs) {
    const std::size_t width = each.values.size() / edges.sources.size();
    values = 31 * values + std::hash<std::string_view>()({&each.values[row * width], width});
  }
  const auto [lesser, greater] = std::minmax(edges.sources[row], edges.targets[row]);
  return {lesser, greater, values};
}

}  // namespace

std::size_t drop_mirrored_edges(EdgeFile& edges) {
  const std::size_t count = edges.sources.size();
  // Large undirected files usually list all edges in one direction, which needs no sorting.
  if (std::ranges::equal(edges.sources, edges.targets, std::less_equal()) ||
      std::ranges::equal(edges.sources, edges.targets, std::greater_equal()))
    return 0;
  std::vector<PairKey> rising;
  for (std::size_t row = 0; row < count; ++row) {
    if (edges.sources[row] < edges.targets[row]) rising.push_back(pair_key(edges, row));
  }
  std::ranges::sort(rising);
  std::vector<std::uint64_t> kept;
  for (std::size_t row = 0; row < count; ++row) {
    if (edges.sources[row] <= edges.targets[row] ||
        !std::ranges::binary_search(rising, pair_key(edges, row)))
      kept.push_back(row);
  }
  if (kept.size() < count) edges = edges_at(edges, kept);
  return count - kept.size();
}

}  // namespace hopd::import
