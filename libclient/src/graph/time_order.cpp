#include "libclient/src/graph/time_order.h"

#include <algorithm>
#include <numeric>

#include "libclient/protocol/edge_values.h"

namespace hopd::detail {
namespace {

// Gathers by a sample without hops, which also works where no machine has the whole attribute.
std::vector<std::int64_t> gather_times(const Graph& graph, const std::string& type, IdView nodes) {
  constexpr std::size_t kNodesAtOnce = 1 << 16;
  const std::string& name = graph.info().time_attr;
  std::vector<std::int64_t> times;
  for (const Batch& batch :
       graph.stream_typed({{type, nodes}}, {.node_attrs = {name}}, {.batch_size = kNodesAtOnce})) {
    const Tensor& rows = (type.empty() ? batch : batch.node_types.at(type)).node_attrs.at(name);
    const AttributeView view{{name, rows.dtype(), rows.shape()}, rows.data()};
    for (std::int64_t row = 0; row < rows.shape()[0]; ++row)
      times.push_back(protocol::time_at(view, row));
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
  const std::vector<std::int64_t> all = graph.nodes(type.name);
  const std::vector<std::int64_t> their_times = gather_times(graph, type.name, all);
  nodes.resize(all.size());
  std::iota(nodes.begin(), nodes.end(), 0);
  std::ranges::sort(nodes, {},
                    [&](std::uint32_t place) { return std::pair(their_times[place], place); });
  times.reserve(nodes.size());
  for (std::uint32_t& entry : nodes) {
    times.push_back(their_times[entry]);
    entry = static_cast<std::uint32_t>(all[entry]);
  }
}

}  // namespace hopd::detail
