#include "libclient/src/time_order.h"

#include <algorithm>
#include <numeric>

#include "libclient/src/edge_values.h"

namespace hopd::detail {
namespace {

// By a sample without hops, which also works where no machine has the whole attribute.
std::vector<std::int64_t> gather_times(const Graph& graph, const std::string& type, IdView nodes) {
  constexpr std::size_t kNodesAtOnce = 1 << 16;
  const std::string& name = graph.info().time_attr;
  std::vector<std::int64_t> times;
  for (const Batch& batch :
       graph.stream_typed({{type, nodes}}, {.node_attrs = {name}}, {.batch_size = kNodesAtOnce})) {
    const Tensor& rows = (type.empty() ? batch : batch.node_types.at(type)).node_attrs.at(name);
    const AttributeView view{{name, rows.dtype(), rows.shape()}, rows.data()};
    for (std::int64_t row = 0; row < rows.shape()[0]; ++row) times.push_back(time_at(view, row));
  }
  return times;
}

}  // namespace

TimeOrder::TimeOrder(const Graph& graph, const NodeTypeInfo& type) {
  const GraphInfo& info = graph.info();
  if (std::ranges::none_of(info.relations, &RelationInfo::times_of_nodes) ||
      std::ranges::count(type.attrs, info.time_attr, &AttributeInfo::name) == 0) {
    return;
  }
  nodes.resize(type.num_nodes);
  std::iota(nodes.begin(), nodes.end(), 0);
  const std::vector<std::int64_t> by_node = gather_times(graph, type.name, nodes);
  std::ranges::sort(nodes, {}, [&](std::uint32_t node) { return std::pair(by_node[node], node); });
  times.reserve(nodes.size());
  for (const std::uint32_t node : nodes) times.push_back(by_node[node]);
}

}  // namespace hopd::detail
