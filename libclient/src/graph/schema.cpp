#include "libclient/src/graph/schema.h"

#include <fmt/ranges.h>
#include <hopd/error.h>

#include <algorithm>

#include "libclient/protocol/attributes.h"
#include "libclient/protocol/relation_name.h"
#include "libclient/protocol/text.h"

namespace hopd {
namespace {

template <class Named>
std::vector<std::string> names_of(const std::vector<Named>& list) {
  std::vector<std::string> names;
  for (const Named& each : list) {
    if (!each.name.empty()) names.push_back(each.name);
  }
  return names;
}

std::string quoted_list(std::vector<std::string> names) {
  constexpr std::size_t kMostListed = 30;
  const bool cut = names.size() > kMostListed;
  names.resize(std::min(names.size(), kMostListed));
  for (std::string& each : names) each = protocol::quote(each);
  return fmt::format("{}{}", fmt::join(names, ", "), cut ? " and more" : "");
}

template <class Named>
const Named& the_only(const GraphInfo& graph, const std::vector<Named>& list, const char* what) {
  if (list.size() == 1) return list.front();
  throw Error(ErrorCode::invalid_argument,
              fmt::format("graph '{}' has several {}s. Name one of {}.", graph.name, what,
                          quoted_list(names_of(list))));
}

Tiers tiers_from(const wire::TiersT& given) {
  return {.gpu_bytes = given.gpu_bytes,
          .host_bytes = given.host_bytes,
          .disk_only_bytes = given.disk_only_bytes,
          .reads = given.reads,
          .gpu_hits = given.gpu_hits,
          .host_rows = given.host_rows,
          .disk_rows = given.disk_rows};
}

// An array of a type that only a later release knows is left out.
void list_array(const wire::ArraySpecT& array, const Tiers& tiers, GraphInfo& info) {
  if (array.name.starts_with(protocol::kSplitPrefix)) {
    info.node_types.at(array.owner)
        .splits.push_back(array.name.substr(protocol::kSplitPrefix.size()));
  } else if (const std::optional<DType> dtype = protocol::dtype_named(array.dtype)) {
    (array.domain == wire::Domain::edge ? info.relations.at(array.owner).attrs
                                        : info.node_types.at(array.owner).attrs)
        .push_back({array.name,
                    *dtype,
                    {array.shape.begin(), array.shape.end()},
                    protocol::dtype_named(array.stored_as),
                    array.largest_error,
                    tiers});
  }
}

}  // namespace

const NodeTypeInfo& GraphInfo::node_type(std::string_view type) const {
  if (type.empty()) return the_only(*this, node_types, "node type");
  const auto found = std::ranges::find(node_types, type, &NodeTypeInfo::name);
  if (found == node_types.end())
    detail::refuse_name(*this, "node type", type, names_of(node_types));
  return *found;
}

const RelationInfo& GraphInfo::relation(std::string_view relation) const {
  if (relation.empty()) return the_only(*this, relations, "relation");
  const auto found = std::ranges::find(relations, relation, &RelationInfo::name);
  if (found != relations.end()) return *found;
  const auto has_middle = [&](const RelationInfo& each) {
    return each.name == fmt::format("{}:{}:{}", each.source_type, relation, each.target_type);
  };
  if (std::ranges::count_if(relations, has_middle) != 1) {
    detail::refuse_name(*this, "one relation", relation, names_of(relations));
  }
  return *std::ranges::find_if(relations, has_middle);
}

const RelationInfo* GraphInfo::twin_of(const RelationInfo& relation) const {
  if (!undirected || relation.source_type == relation.target_type) return nullptr;
  const auto found = std::ranges::find(
      relations, protocol::RelationName::parse(relation.name).twin().text(), &RelationInfo::name);
  return found != relations.end() ? &*found : nullptr;
}

namespace detail {

GraphInfo info_from(const wire::GraphInfoT& given) {
  const auto count = [](std::uint64_t value) { return static_cast<std::int64_t>(value); };
  GraphInfo info{.name = given.name, .version = given.version, .host_bytes = given.host_bytes};
  for (const auto& type : given.node_types) {
    info.node_types.push_back({type->name, count(type->num_nodes), type->mapped_ids});
    info.unused_ids += info.node_types.back().unused_ids = count(type->holes);
    info.num_nodes += count(type->num_nodes);
    info.mapped_ids |= type->mapped_ids;
  }
  for (const auto& relation : given.relations) {
    const protocol::RelationName name{info.node_types.at(relation->source_type).name,
                                      relation->name,
                                      info.node_types.at(relation->target_type).name};
    info.relations.push_back({name.text(),
                              name.source,
                              name.target,
                              count(relation->num_edges),
                              count(relation->max_in_degree),
                              {},
                              !relation->weight_attr.empty(),
                              !relation->time_attr.empty(),
                              relation->times_of_nodes,
                              count(relation->next_edge_id)});
    info.num_edges += count(relation->num_edges);
    info.max_in_degree = std::max(info.max_in_degree, count(relation->max_in_degree));
    info.weight_attr = std::max(info.weight_attr, relation->weight_attr);
    info.time_attr = std::max(info.time_attr, relation->time_attr);
    info.times_are_dates |= relation->times_are_dates;
  }
  for (const auto& placement : given.placements) {
    info.placements.push_back({placement->device, placement->gpu_bytes, placement->pinned_bytes});
  }
  info.partitioner = given.partitioner;
  info.replicas = static_cast<int>(given.replicas);
  info.loaded_by = given.loaded_by;
  info.undirected = given.undirected;
  info.coalesce = given.coalesce;
  info.updates = given.updates;
  info.overlay_bytes = given.overlay_bytes;
  for (const auto& part : given.parts) {
    info.parts.push_back({count(part->nodes), count(part->edges), count(part->cut_edges),
                          count(part->copied_nodes), count(part->copied_edges), part->host_bytes,
                          part->gpu_bytes, part->pinned_bytes, part->served});
  }
  for (std::size_t i = 0; i < given.arrays.size(); ++i)
    list_array(*given.arrays[i], tiers_from(*given.tiers.at(i)), info);
  if (info.is_typed()) return info;
  info.node_attrs = info.node_type({}).attrs;
  info.edge_attrs = info.relation({}).attrs;
  info.splits = info.node_type({}).splits;
  return info;
}

std::uint32_t type_number(const GraphInfo& graph, std::string_view type) {
  return static_cast<std::uint32_t>(&graph.node_type(type) - graph.node_types.data());
}

std::uint32_t relation_number(const GraphInfo& graph, std::string_view relation) {
  return static_cast<std::uint32_t>(&graph.relation(relation) - graph.relations.data());
}

const AttributeInfo& find_attribute(const GraphInfo& graph, wire::Domain domain,
                                    std::uint32_t owner, const std::string& name) {
  const bool of_edges = domain == wire::Domain::edge;
  const auto& attrs = of_edges ? graph.relations[owner].attrs : graph.node_types[owner].attrs;
  const auto found = std::ranges::find(attrs, name, &AttributeInfo::name);
  if (found != attrs.end()) return *found;
  const std::string& whose = of_edges ? graph.relations[owner].name : graph.node_types[owner].name;
  refuse_name(graph,
              fmt::format("{} attribute", !whose.empty() ? whose
                                          : of_edges     ? "edge"
                                                         : "node"),
              name, names_of(attrs));
}

void refuse_name(const GraphInfo& graph, std::string_view what, std::string_view name,
                 std::vector<std::string> known) {
  throw Error(
      ErrorCode::invalid_argument,
      fmt::format("graph '{}' has no {} {}. {}", graph.name, what, protocol::quote(name),
                  known.empty() ? "It has none; load it with them."
                                : fmt::format("It has {}.", quoted_list(std::move(known)))));
}

}  // namespace detail
}  // namespace hopd
