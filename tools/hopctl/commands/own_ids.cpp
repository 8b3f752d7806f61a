#include "tools/hopctl/commands/own_ids.h"

#include "tools/hopctl/commands/values.h"

namespace hopd::hopctl {

NodeList nodes_in(const Graph& graph, std::string_view text, const std::string& usual_type) {
  const GraphInfo& info = graph.info();
  std::string_view type = usual_type;
  if (const std::size_t colon = text.find(':');
      info.is_typed() && colon != std::string_view::npos) {
    const std::string_view prefix = text.substr(0, colon);
    const bool needs_type = usual_type.empty() && info.node_types.size() > 1;
    if (needs_type || std::ranges::count(info.node_types, prefix, &NodeTypeInfo::name) > 0) {
      type = prefix;
      text.remove_prefix(colon + 1);
    }
  }
  NodeList nodes{info.node_type(type).name};
  try {
    nodes.ids = list_from(text);
  } catch (const Expected& expected) {
    throw Error(ErrorCode::invalid_argument,
                protocol::quote(text) + " is no list of ids. Give " + expected.what + ".");
  }
  nodes.numbers = graph.to_index(nodes.ids, nodes.type);
  return nodes;
}

Json ids_json(const Graph& graph, const std::vector<std::int64_t>& nodes, const std::string& type) {
  return graph.info().node_type(type).mapped_ids ? Json(graph.to_ids(nodes, type)) : Json(nodes);
}

}  // namespace hopd::hopctl
