#include "libclient/src/attributes.h"

#include <fmt/format.h>
#include <hopd/graph.h>

#include <algorithm>

#include "libclient/protocol/attributes.h"
#include "libclient/protocol/text.h"
#include "libclient/src/graph_handle.h"

namespace hopd {
namespace {

[[noreturn]] void refuse_name(const GraphInfo& graph, const char* what, const std::string& name,
                              std::vector<std::string> known) {
  for (std::string& each : known) each = protocol::quote(each);
  throw Error(ErrorCode::invalid_argument,
              fmt::format("graph '{}' has no {} {}. {}", graph.name, what, protocol::quote(name),
                          known.empty() ? "It has none; load it with them."
                                        : fmt::format("It has {}.", fmt::join(known, ", "))));
}

SharedAttribute shared_attribute(detail::GraphHandle& graph, wire::Domain domain,
                                 const std::string& name) {
  const AttributeInfo& info = detail::find_attribute(graph.info(), domain, name);
  if (!graph.info().parts.empty()) {
    throw Error(ErrorCode::invalid_argument,
                fmt::format("graph '{}' is partitioned, so no machine has all of {}. Gather the "
                            "rows that you need with a sample, which may have no hops.",
                            graph.info().name, protocol::quote(name)));
  }
  const std::shared_ptr<const detail::SharedGraph> shared = graph.shared();
  const auto bytes = shared->image.array<const std::byte>(name, static_cast<shm::Domain>(domain));
  return {{info, bytes.data()}, shared};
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

// An array of a type that only a later release knows is left out.
void detail::list_arrays(const wire::GraphInfoT& given, GraphInfo& info) {
  for (const auto& array : given.arrays) {
    if (array->name.starts_with(protocol::kSplitPrefix)) {
      info.splits.push_back(array->name.substr(protocol::kSplitPrefix.size()));
    } else if (const std::optional<DType> dtype = protocol::dtype_named(array->dtype)) {
      (array->domain == wire::Domain::edge ? info.edge_attrs : info.node_attrs)
          .push_back({array->name, *dtype, {array->shape.begin(), array->shape.end()}});
    }
  }
}

const AttributeInfo& detail::find_attribute(const GraphInfo& graph, wire::Domain domain,
                                            const std::string& name) {
  const bool of_edges = domain == wire::Domain::edge;
  std::vector<std::string> known;
  for (const AttributeInfo& each : of_edges ? graph.edge_attrs : graph.node_attrs) {
    if (each.name == name) return each;
    known.push_back(each.name);
  }
  refuse_name(graph, of_edges ? "edge attribute" : "node attribute", name, known);
}

SharedAttribute Graph::node_attr(const std::string& name) const {
  return shared_attribute(*handle_, wire::Domain::node, name);
}

SharedAttribute Graph::edge_attr(const std::string& name) const {
  return shared_attribute(*handle_, wire::Domain::edge, name);
}

std::vector<std::int64_t> Graph::split(const std::string& name) const {
  if (std::ranges::count(info().splits, name) == 0) {
    refuse_name(info(), "split", name, info().splits);
  }
  const auto nodes = handle_->shared()->image.array<const std::int64_t>(
      std::string(protocol::kSplitPrefix) + name, shm::Domain::node);
  return {nodes.begin(), nodes.end()};
}

}  // namespace hopd
