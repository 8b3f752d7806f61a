// Translates between ids and node numbers. The daemon has the index of a mapped type's ids.
#include <fmt/format.h>
#include <hopd/graph.h>

#include <algorithm>

#include "libclient/protocol/checks.h"
#include "libclient/protocol/id_list.h"
#include "libclient/protocol/limits.h"
#include "libclient/protocol/text.h"
#include "libclient/src/graph/holes.h"

namespace hopd {
namespace {

using Handle = std::shared_ptr<detail::GraphHandle>;

constexpr std::int64_t kUnknown = -1;

// A longer list may take several requests, which must all go to one version.
constexpr std::size_t kIdsARequest = 1 << 16;

std::int64_t parse_index(std::string_view id, std::int64_t num_nodes) {
  const std::int64_t index = protocol::number_in<std::int64_t>(id).value_or(kUnknown);
  return index >= 0 && index < num_nodes ? index : kUnknown;
}

std::vector<std::int64_t> find_mapped(const detail::GraphHandle& graph, std::uint32_t type,
                                      std::span<const std::string> ids) {
  std::vector<std::int64_t> indices;
  indices.reserve(ids.size());
  while (indices.size() < ids.size()) {
    wire::FindIdsT request;
    request.graph = graph.reference();
    request.type = type;
    wire::IdsT& some = *(request.ids = std::make_unique<wire::IdsT>());
    std::size_t count = 0;
    for (; count < std::min(ids.size() - indices.size(), kIdsARequest) &&
           some.text.size() < protocol::kMessageBytes;
         ++count)
      protocol::append_id(some.offsets, some.text, ids[indices.size() + count]);
    const wire::ReplyBodyUnion reply = graph.connection().ask(std::move(request));
    const auto& found = detail::expect(reply.AsFoundNodes()).nodes;
    for (const std::uint32_t node : detail::expect(found.size() == count ? &found : nullptr))
      indices.push_back(node != UINT32_MAX ? node : kUnknown);
  }
  return indices;
}

std::vector<std::string> get_mapped(const detail::GraphHandle& graph, std::uint32_t type,
                                    IdView nodes) {
  std::vector<std::string> ids;
  ids.reserve(nodes.size());
  while (ids.size() < nodes.size()) {
    wire::GetIdsT request;
    request.graph = graph.reference();
    request.type = type;
    for (std::size_t i = ids.size(); i < std::min(nodes.size(), ids.size() + kIdsARequest); ++i)
      request.nodes.push_back(static_cast<std::uint32_t>(nodes[i]));
    const wire::ReplyBodyUnion reply = graph.connection().ask(std::move(request));
    const wire::IdsT& given = detail::expect(reply.AsIds());
    const std::vector some = protocol::ids_in(given.offsets, given.text);
    ids.insert(ids.end(), detail::expect(some.empty() ? nullptr : &some).begin(), some.end());
  }
  return ids;
}

// Returns use(handle). Only a short list of mapped ids is sure to get the newest version unpinned.
template <class Use>
auto with_one_version(const Handle& graph, std::string_view type, std::size_t count, Use use) {
  return detail::with_newest(graph, [&](const Handle& seen) {
    const bool is_one_request = seen->info().node_type(type).mapped_ids && count <= kIdsARequest;
    return use(seen->follows() && !is_one_request ? graph->open_newest() : seen);
  });
}

std::vector<std::int64_t> look_up(detail::GraphHandle& graph, const NodeTypeInfo& nodes,
                                  std::span<const std::string> ids) {
  if (nodes.mapped_ids)
    return find_mapped(graph, detail::type_number(graph.info(), nodes.name), ids);
  std::vector<std::int64_t> indices(ids.size());
  for (std::size_t i = 0; i < ids.size(); ++i) indices[i] = parse_index(ids[i], nodes.num_nodes);
  return indices;
}

[[noreturn]] void refuse_unknown(const GraphInfo& graph, const NodeTypeInfo& nodes,
                                 std::string_view id) {
  const std::string remedy =
      nodes.mapped_ids ? "Give ids exactly as they stand in the file it was loaded from."
                       : fmt::format("It has {} nodes, numbered from 0: give ids in that range.",
                                     nodes.num_nodes);
  throw Error(ErrorCode::node_out_of_range,
              fmt::format("graph '{}' has no {} {}. {}", graph.name,
                          nodes.name.empty() ? "node" : nodes.name, protocol::quote(id), remedy));
}

}  // namespace

std::vector<std::int64_t> Graph::find_index(std::span<const std::string> ids,
                                            std::string_view type) const {
  return with_one_version(handle_, type, ids.size(), [&](const Handle& graph) {
    const NodeTypeInfo& nodes = graph->info().node_type(type);
    std::vector<std::int64_t> indices = look_up(*graph, nodes, ids);
    if (nodes.mapped_ids) return indices;
    const detail::Holes holes(*graph, nodes);
    std::ranges::replace_if(
        indices, [&](std::int64_t index) { return holes.contains(index); }, kUnknown);
    return indices;
  });
}

std::vector<std::int64_t> Graph::to_index(std::span<const std::string> ids,
                                          std::string_view type) const {
  return with_one_version(handle_, type, ids.size(), [&](const Handle& graph) {
    const NodeTypeInfo& nodes = graph->info().node_type(type);
    std::vector<std::int64_t> indices = look_up(*graph, nodes, ids);
    if (const auto unknown = std::ranges::find(indices, kUnknown); unknown != indices.end())
      refuse_unknown(graph->info(), nodes, ids[unknown - indices.begin()]);
    return indices;
  });
}

std::vector<std::string> Graph::to_ids(IdView indices, std::string_view type) const {
  return with_one_version(handle_, type, indices.size(), [&](const Handle& graph) {
    const GraphInfo& info = graph->info();
    const NodeTypeInfo& nodes = info.node_type(type);
    protocol::check_node_ids(indices, "indices", info.name, nodes.num_nodes, nodes.name);
    if (nodes.mapped_ids) return get_mapped(*graph, detail::type_number(info, type), indices);
    std::vector<std::string> ids(indices.size());
    for (std::size_t i = 0; i < ids.size(); ++i) ids[i] = std::to_string(indices[i]);
    return ids;
  });
}

}  // namespace hopd
