// Translates between ids and node numbers, by the id map in the daemon's shared copy of the graph.
#include <fmt/format.h>
#include <hopd/graph.h>

#include <algorithm>
#include <unordered_map>

#include "libclient/protocol/checks.h"
#include "libclient/protocol/text.h"
#include "libclient/src/graph/holes.h"

namespace hopd {
namespace {

constexpr std::int64_t kUnknown = -1;

class IdMap {
 public:
  IdMap(detail::GraphHandle& graph, std::uint32_t type)
      : offsets_(graph.array<std::uint64_t>(protocol::kIdOffsets, wire::Domain::node, type)),
        text_(graph.array<char>(protocol::kIdText, wire::Domain::node, type)) {}

  std::string_view operator[](std::int64_t node) const {
    return {text_.values.data() + offsets_.values[node],
            offsets_.values[node + 1] - offsets_.values[node]};
  }

 private:
  detail::SharedArray<std::uint64_t> offsets_;
  detail::SharedArray<char> text_;
};

std::int64_t parse_index(std::string_view id, std::int64_t num_nodes) {
  const std::int64_t index = protocol::number_in<std::int64_t>(id).value_or(kUnknown);
  return index >= 0 && index < num_nodes ? index : kUnknown;
}

// One pass over the map. An index of all ids would cost each client memory in step with the graph.
std::vector<std::int64_t> search(const IdMap& map, std::int64_t num_nodes,
                                 std::span<const std::string> ids) {
  std::unordered_map<std::string_view, std::int64_t> found;
  for (const std::string& id : ids) found.emplace(id, kUnknown);
  std::size_t missing = found.size();
  for (std::int64_t node = 0; node < num_nodes && missing > 0; ++node) {
    const auto wanted = found.find(map[node]);
    if (wanted == found.end() || wanted->second != kUnknown) continue;
    wanted->second = node;
    --missing;
  }
  std::vector<std::int64_t> indices(ids.size());
  for (std::size_t i = 0; i < ids.size(); ++i) indices[i] = found[ids[i]];
  return indices;
}

std::vector<std::int64_t> look_up(detail::GraphHandle& graph, const NodeTypeInfo& nodes,
                                  std::span<const std::string> ids) {
  if (nodes.mapped_ids) {
    return search(IdMap(graph, detail::type_number(graph.info(), nodes.name)), nodes.num_nodes,
                  ids);
  }
  std::vector<std::int64_t> indices(ids.size());
  for (std::size_t i = 0; i < ids.size(); ++i) indices[i] = parse_index(ids[i], nodes.num_nodes);
  return indices;
}

}  // namespace

std::vector<std::int64_t> Graph::find_index(std::span<const std::string> ids,
                                            std::string_view type) const {
  const NodeTypeInfo& nodes = info().node_type(type);
  const detail::Holes holes(*handle_, nodes);
  std::vector<std::int64_t> indices = look_up(*handle_, nodes, ids);
  std::ranges::replace_if(
      indices, [&](std::int64_t index) { return holes.contains(index); }, kUnknown);
  return indices;
}

std::vector<std::int64_t> Graph::to_index(std::span<const std::string> ids,
                                          std::string_view type) const {
  const NodeTypeInfo& nodes = info().node_type(type);
  std::vector<std::int64_t> indices = look_up(*handle_, nodes, ids);
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (indices[i] != kUnknown) continue;
    const std::string remedy =
        nodes.mapped_ids ? "Give ids exactly as they stand in the file it was loaded from."
                         : fmt::format("It has {} nodes, numbered from 0: give ids in that range.",
                                       nodes.num_nodes);
    throw Error(
        ErrorCode::node_out_of_range,
        fmt::format("graph '{}' has no {} {}. {}", info().name,
                    nodes.name.empty() ? "node" : nodes.name, protocol::quote(ids[i]), remedy));
  }
  return indices;
}

std::vector<std::string> Graph::to_ids(IdView indices, std::string_view type) const {
  const NodeTypeInfo& nodes = info().node_type(type);
  protocol::check_node_ids(indices, "indices", info().name, nodes.num_nodes, nodes.name);
  std::vector<std::string> ids(indices.size());
  if (nodes.mapped_ids) {
    const IdMap map(*handle_, detail::type_number(info(), type));
    for (std::size_t i = 0; i < ids.size(); ++i) ids[i] = map[indices[i]];
  } else {
    for (std::size_t i = 0; i < ids.size(); ++i) ids[i] = std::to_string(indices[i]);
  }
  return ids;
}

}  // namespace hopd
