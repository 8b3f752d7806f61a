// A graph's attributes and splits, in the daemon's shared copy.
#include "libclient/protocol/attributes.h"

#include <fmt/format.h>
#include <hopd/graph.h>

#include <algorithm>

#include "libclient/protocol/text.h"
#include "libclient/src/graph/graph_handle.h"
#include "libclient/src/graph/schema.h"

namespace hopd {
namespace {

SharedAttribute shared_attribute(detail::GraphHandle& graph, wire::Domain domain,
                                 std::uint32_t owner, const std::string& name, Mapping mapping) {
  const AttributeInfo& info = detail::find_attribute(graph.info(), domain, owner, name);
  const auto refuse = [](const std::string& why) {
    throw Error(ErrorCode::invalid_argument,
                why + ". Gather the rows that you need with a sample, which may have no hops.");
  };
  if (!graph.info().parts.empty()) {
    refuse(fmt::format("graph '{}' is partitioned, so no machine has all of {}", graph.info().name,
                       protocol::quote(name)));
  }
  if (info.stored_as) {
    refuse(fmt::format("attribute {} is stored as {}, so there is no {} copy to map",
                       protocol::quote(name), name_of(*info.stored_as), name_of(info.dtype)));
  }
  const auto shared = graph.array<std::byte>(name, domain, owner, mapping);
  return {{info, shared.values.data()}, shared.owner};
}

}  // namespace

std::string_view name_of(DType dtype) {
  const auto index = static_cast<std::size_t>(dtype);
  return index < protocol::kDTypes.size() ? protocol::kDTypes[index].name : "unknown";
}

std::size_t bytes_of(DType dtype) {
  const auto index = static_cast<std::size_t>(dtype);
  return index < protocol::kDTypes.size() ? protocol::kDTypes[index].bytes : 0;
}

SharedAttribute Graph::node_attr(const std::string& name, std::string_view type,
                                 Mapping mapping) const {
  if (follows()) return newest().node_attr(name, type, mapping);
  return shared_attribute(*handle_, wire::Domain::node, detail::type_number(info(), type), name,
                          mapping);
}

SharedAttribute Graph::edge_attr(const std::string& name, std::string_view relation,
                                 Mapping mapping) const {
  if (follows()) return newest().edge_attr(name, relation, mapping);
  return shared_attribute(*handle_, wire::Domain::edge, detail::relation_number(info(), relation),
                          name, mapping);
}

std::vector<std::int64_t> Graph::split(const std::string& name, std::string_view type) const {
  if (follows()) return newest().split(name, type);
  const std::vector<std::string>& splits = info().node_type(type).splits;
  if (std::ranges::count(splits, name) == 0) {
    detail::refuse_name(info(), "split", name, splits);
  }
  const auto nodes =
      handle_->array<std::int64_t>(std::string(protocol::kSplitPrefix) + name, wire::Domain::node,
                                   detail::type_number(info(), type));
  return {nodes.values.begin(), nodes.values.end()};
}

}  // namespace hopd
