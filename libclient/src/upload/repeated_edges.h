#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

namespace hopd::detail {

// Marks each edge that repeats an earlier one; undirected, also one that reverses it. It sorts the
// edges into columns by counting, in 4 bytes an edge. for_each_edge(visit) must call
// visit(source, target) for each edge in order, alike each time: if not, this throws
// std::out_of_range or gives nonsense.
template <class ForEachEdge>
std::vector<bool> repeated_edges(bool undirected, ForEachEdge for_each_edge) {
  const auto by_column = [&](auto visit) {
    for_each_edge([&](std::uint32_t source, std::uint32_t target) {
      if (undirected && source > target) std::swap(source, target);
      visit(source, target);
    });
  };
  std::vector<std::uint64_t> starts;
  by_column([&](std::uint32_t source, std::uint32_t target) {
    const std::size_t past = std::size_t{std::max(source, target)} + 1;
    if (starts.size() < past) starts.resize(past);
    ++starts[target];
  });
  std::uint64_t edges = 0;
  for (std::uint64_t& start : starts) edges += std::exchange(start, edges);

  std::vector<std::uint32_t> sources(edges);
  std::vector<std::uint64_t> ends = starts;
  by_column(
      [&](std::uint32_t source, std::uint32_t target) { sources.at(ends.at(target)++) = source; });
  std::vector<bool> repeats_in_columns(edges);
  std::vector<std::uint32_t> last_column(starts.size(), UINT32_MAX);
  for (std::uint32_t column = 0; column < starts.size(); ++column) {
    for (std::uint64_t entry = starts[column]; entry < ends[column]; ++entry) {
      repeats_in_columns[entry] = std::exchange(last_column.at(sources[entry]), column) == column;
    }
  }

  std::vector<bool> repeats;
  repeats.reserve(edges);
  by_column([&](std::uint32_t /*source*/, std::uint32_t target) {
    repeats.push_back(repeats_in_columns.at(starts.at(target)++));
  });
  return repeats;
}

}  // namespace hopd::detail
