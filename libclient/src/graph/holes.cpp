#include "libclient/src/graph/holes.h"

#include <hopd/graph.h>

#include <algorithm>
#include <numeric>

#include "libclient/protocol/attributes.h"

namespace hopd {
namespace detail {

Holes::Holes(GraphHandle& graph, const NodeTypeInfo& type) {
  if (type.unused_ids == 0) return;
  const auto shared = graph.array<std::uint32_t>(protocol::kUnusedIds, wire::Domain::node,
                                                 type_number(graph.info(), type.name));
  owner_ = shared.owner;
  numbers_ = shared.values;
}

bool Holes::contains(std::int64_t number) const {
  return std::ranges::binary_search(numbers_, number);
}

std::int64_t Holes::node_at(std::size_t place) const {
  // A hole has as many nodes before it as its number, less the holes before it.
  const auto after = std::ranges::partition_point(numbers_, [&](const std::uint32_t& hole) {
    return hole <= place + static_cast<std::size_t>(&hole - numbers_.data());
  });
  return static_cast<std::int64_t>(place) + (after - numbers_.begin());
}

std::vector<std::int64_t> Holes::removed_from(std::vector<std::int64_t> numbers) const {
  if (numbers_.empty()) return numbers;
  std::vector<std::int64_t> nodes;
  std::ranges::set_difference(numbers, numbers_, std::back_inserter(nodes));
  return nodes;
}

}  // namespace detail

std::vector<std::int64_t> Graph::nodes(std::string_view type) const {
  if (follows()) return newest().nodes(type);
  const NodeTypeInfo& known = info().node_type(type);
  std::vector<std::int64_t> numbers(known.num_nodes);
  std::iota(numbers.begin(), numbers.end(), 0);
  return detail::Holes(*handle_, known).removed_from(std::move(numbers));
}

}  // namespace hopd
