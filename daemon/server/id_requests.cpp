#include "daemon/server/id_requests.h"

#include <fmt/format.h>

#include "libclient/protocol/checks.h"
#include "libclient/protocol/id_list.h"
#include "libclient/protocol/limits.h"

namespace hopd::daemon {
namespace {

constexpr std::size_t kFewIds = 256;

IdMap& id_map_of(const Graph& graph, std::uint32_t type) {
  if (type < graph.manifest().node_types.size() && graph.base().id_map(type) != nullptr)
    return *graph.base().id_map(type);
  throw Error(ErrorCode::invalid_argument,
              fmt::format("those nodes of graph '{}' have no ids of their own. Use their numbers.",
                          graph.name()));
}

}  // namespace

bool is_quick(const Graph& graph, const wire::FindIds& request) {
  return id_map_of(graph, request.type()).has_index() &&
         (request.ids() == nullptr || protocol::size_of(request.ids()->offsets()) <= kFewIds);
}

bool is_quick(const Graph& /*graph*/, const wire::GetIds& request) {
  return protocol::size_of(request.nodes()) <= kFewIds;
}

wire::FoundNodesT answer_to(const Graph& graph, const wire::FindIds& request) {
  IdMap& map = id_map_of(graph, request.type());
  const std::uint64_t nodes = graph.manifest().node_types[request.type()].num_nodes;
  const std::span holes = graph.holes(request.type());
  wire::FoundNodesT found;
  if (request.ids() == nullptr) return found;
  for (const std::string_view id : protocol::ids_in(protocol::copy_of(request.ids()->offsets()),
                                                    protocol::span_of(request.ids()->text())))
    found.nodes.push_back(map.find(id, nodes, holes));
  return found;
}

// An erased node's id is empty.
wire::IdsT answer_to(const Graph& graph, const wire::GetIds& request) {
  const IdMap& map = id_map_of(graph, request.type());
  const NodeTypeEntry& type = graph.manifest().node_types[request.type()];
  const std::span nodes = protocol::span_of(request.nodes());
  protocol::check_node_ids(nodes, "indices", graph.name(), type.num_nodes, type.name);
  const std::span holes = graph.holes(request.type());
  wire::IdsT ids;
  for (const kernels::NodeId node : nodes) {
    if (ids.text.size() + sizeof(std::uint64_t) * ids.offsets.size() > protocol::kMessageBytes)
      break;
    protocol::append_id(ids.offsets, ids.text,
                        std::ranges::binary_search(holes, node) ? "" : map.id_of(node));
  }
  return ids;
}

}  // namespace hopd::daemon
