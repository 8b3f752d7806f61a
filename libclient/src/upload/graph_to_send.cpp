#include "libclient/src/upload/graph_to_send.h"

#include <fmt/format.h>
#include <hopd/error.h>

#include <algorithm>
#include <set>

#include "libclient/protocol/checks.h"
#include "libclient/protocol/relation_name.h"
#include "libclient/protocol/text.h"

namespace hopd::detail {

GraphToSend graph_to_send(const EdgeList& edges) {
  return {{{"", edges.num_nodes, edges.ids, edges.node_attrs, edges.splits, edges.unused_ids}},
          {{{"", edges.sources, edges.targets, edges.edge_attrs}}},
          edges.weight_attr,
          edges.time_attr,
          edges.times_are_dates};
}

GraphToSend graph_to_send(const TypedEdgeList& graph, bool undirected) {
  protocol::check_schema_size(graph.node_types.size(), graph.relations.size());
  GraphToSend sent{graph.node_types, {}, graph.weight_attr, graph.time_attr, graph.times_are_dates};
  std::set<std::string> names;
  const auto claim = [&](const std::string& name, const char* remedy) {
    if (names.insert(name).second) return;
    throw Error(ErrorCode::invalid_argument,
                fmt::format("{} is given twice. {}", protocol::quote(name), remedy));
  };
  for (const NodeSet& type : graph.node_types) {
    protocol::check_type_name(type.type);
    claim(type.type, "Describe each node type once.");
  }
  const auto number_of = [&](const std::string& type) {
    if (names.insert(type).second) sent.node_types.push_back({type});
    return static_cast<std::uint32_t>(std::ranges::find(sent.node_types, type, &NodeSet::type) -
                                      sent.node_types.begin());
  };
  const auto add = [&](const EdgeSet& edges, const char* remedy) {
    const auto name = protocol::RelationName::parse(edges.relation);
    claim(edges.relation, remedy);
    sent.relations.push_back({edges, name.middle, number_of(name.source), number_of(name.target)});
  };
  for (const EdgeSet& edges : graph.relations) add(edges, "Join its edges.");
  for (const EdgeSet& edges : graph.relations) {
    const auto name = protocol::RelationName::parse(edges.relation);
    if (!undirected || name.source == name.target) continue;
    add({name.twin().text(), edges.targets, edges.sources, edges.attrs},
        "The option undirected adds it: leave out one of the two.");
  }
  protocol::check_schema_size(sent.node_types.size(), sent.relations.size());
  return sent;
}

}  // namespace hopd::detail
