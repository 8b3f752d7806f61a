#pragma once

#include <hopd/graph.h>

#include <vector>

namespace hopd::detail {

// One type's nodes from the earliest to the latest, ties by number.
struct TimeOrder {
  // Empty unless the graph's times are its nodes', and this type has them.
  TimeOrder(const Graph& graph, const NodeTypeInfo& type);

  std::vector<std::uint32_t> nodes;
  std::vector<std::int64_t> times;  // As time_keys gives them.
};

}  // namespace hopd::detail
