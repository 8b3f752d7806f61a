#include "daemon/load/load_plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "libclient/protocol/attributes.h"
#include "libclient/protocol/checks.h"
#include "libclient/protocol/cluster/book.h"

namespace hopd::daemon {
namespace {

void require_supported(bool holds, const char* what) {
  if (holds) return;
  throw Error(ErrorCode::invalid_argument,
              fmt::format("this daemon cannot load {}. Use a client of the same release.", what));
}

ArrayEntry array_from(const wire::ArraySpec& spec, const LoadPlan& plan) {
  const std::string_view name = protocol::text_of(spec.name());
  const std::string_view dtype = protocol::text_of(spec.dtype());
  const std::vector<std::uint64_t> shape = protocol::copy_of(spec.shape());
  const std::string_view stored_as = protocol::text_of(spec.stored_as());
  const std::uint64_t row_bytes = protocol::stored_row_bytes(name, dtype, shape, stored_as);
  const bool of_edges = spec.domain() == wire::Domain::edge;
  const std::uint32_t owner = spec.owner();
  require_supported(spec.domain() <= wire::Domain::MAX &&
                        owner < (of_edges ? plan.relations.size() : plan.node_types.size()) &&
                        shape[0] <= kMostEdges / std::max<std::uint64_t>(row_bytes, 1),
                    "such an array");
  const auto require_list_of = [&](std::string_view type) {
    require_supported(dtype == type && shape.size() == 1 && !of_edges, "such a split or id map");
  };
  if (name == protocol::kIdOffsets || name == protocol::kIdText) {
    require_list_of(name == protocol::kIdOffsets ? "uint64" : "uint8");
  } else if (name == protocol::kUnusedIds) {
    require_list_of("uint32");
    require_supported(shape[0] <= plan.node_types[owner].num_nodes, "more unused ids than nodes");
  } else if (name.starts_with(protocol::kSplitPrefix)) {
    protocol::check_array_name(name.substr(protocol::kSplitPrefix.size()));
    require_list_of("int64");
  } else {
    protocol::check_array_name(name);
    protocol::check_row_count(
        name, of_edges, shape[0],
        of_edges ? plan.relations[owner].input_edges : plan.node_types[owner].num_nodes);
  }
  return {std::string(name),
          spec.domain(),
          owner,
          std::string(dtype),
          shape,
          shape[0] * row_bytes,
          {},
          std::string(stored_as),
          std::isfinite(spec.largest_error()) ? spec.largest_error() : 0};
}

EdgeRoles roles_from(const wire::Relation& relation, std::uint32_t index, const LoadPlan& plan) {
  EdgeRoles roles{std::string(protocol::text_of(relation.weight_attr())),
                  std::string(protocol::text_of(relation.time_attr())), relation.times_of_nodes(),
                  relation.times_are_dates()};
  const auto is_there = [&](const std::string& name, Domain domain) {
    return name.empty() || std::ranges::any_of(plan.arrays, [&](const ArrayEntry& array) {
             return array.name == name && array.domain == domain &&
                    array.owner == (domain == Domain::edge ? index : relation.source_type());
           });
  };
  require_supported(
      is_there(roles.weight_attr, Domain::edge) &&
          is_there(roles.time_attr, roles.times_of_nodes ? Domain::node : Domain::edge),
      "weights or times without their attribute");
  return roles;
}

void add_schema(const wire::BeginLoad& request, const LoadLimits& limits, LoadPlan& plan) {
  const std::size_t types = protocol::size_of(request.node_types());
  protocol::check_schema_size(types, protocol::size_of(request.relations()));
  require_supported(types > 0, "a graph without a node type");
  const bool plain = types == 1 && request.relations()->size() == 1 &&
                     protocol::text_of(request.node_types()->Get(0)->name()).empty() &&
                     protocol::text_of(request.relations()->Get(0)->name()).empty();
  std::uint64_t nodes = 0;
  std::set<std::string> type_names;
  for (const wire::NodeType* type : *request.node_types()) {
    const std::string name(protocol::text_of(type->name()));
    if (!plain) protocol::check_type_name(name);
    require_supported(type_names.insert(name).second, "two node types of one name");
    plan.node_types.push_back({name, type->num_nodes()});
    nodes += std::min(type->num_nodes(), kMostEdges + 1);
  }
  std::uint64_t edges = 0;
  std::set<std::tuple<std::uint32_t, std::string, std::uint32_t>> relation_names;
  for (const wire::Relation* relation : *request.relations()) {
    const RelationEntry entry{.name = std::string(protocol::text_of(relation->name())),
                              .source_type = relation->source_type(),
                              .target_type = relation->target_type(),
                              .input_edges = relation->num_edges()};
    if (!plain) protocol::check_relation_name(entry.name);
    require_supported(
        std::max(entry.source_type, entry.target_type) < types &&
            relation_names.emplace(entry.source_type, entry.name, entry.target_type).second,
        "such a relation");
    plan.relations.push_back(entry);
    edges += std::min(entry.input_edges, kMostEdges + 1);
  }
  if (nodes <= limits.nodes && edges <= limits.edges) return;
  throw Error(
      ErrorCode::limit_exceeded,
      fmt::format("a graph may have {} nodes and {} edges, and this one has {} and {} or more. "
                  "Load a part of it, or raise limits.graph_nodes or limits.graph_edges in the "
                  "daemon's configuration.",
                  limits.nodes, limits.edges, nodes, edges));
}

PartitionPlan partition_from(const wire::Partitioning* request) {
  if (request == nullptr) return {.layout = protocol::layout_of({}, {}, {}, 1)};
  require_supported(request->method() <= wire::PartitionMethod::MAX, "with that partitioner");
  const std::string_view label = protocol::text_of(request->label());
  protocol::check_partition_label(label);
  return {request->method(), std::string(label), request->layout(), request->replicas()};
}

}  // namespace

LoadPlan plan_from(const wire::BeginLoad& request, const LoadLimits& limits) {
  protocol::check_graph_name(protocol::text_of(request.name()));
  LoadPlan plan{.name = request.name()->str(),
                .undirected = request.undirected(),
                .overwrite = request.overwrite(),
                .partition = partition_from(request.partitioning()),
                .temporary = request.temporary(),
                .coalesce = request.coalesce(),
                .secret = request.secret()};
  if (plan.temporary && (plan.stated_layout() || plan.partition.replicas != 1)) {
    throw Error(ErrorCode::invalid_argument,
                "a temporary graph stays whole on one daemon. Leave out the partition and "
                "replicas, or store it.");
  }
  add_schema(request, limits, plan);
  require_supported(protocol::size_of(request.content()) == sizeof plan.content,
                    "a graph without its content hash");
  std::memcpy(plan.content.data(), request.content()->data(), sizeof plan.content);
  require_supported(protocol::size_of(request.arrays()) <= protocol::kMaxArrays, "so many arrays");
  std::set<std::tuple<std::string, Domain, std::uint32_t>> names;
  for (flatbuffers::uoffset_t i = 0; i < protocol::size_of(request.arrays()); ++i) {
    const ArrayEntry& array = plan.arrays.emplace_back(array_from(*request.arrays()->Get(i), plan));
    require_supported(names.emplace(array.name, array.domain, array.owner).second,
                      "two arrays of one name");
  }
  for (std::uint32_t i = 0; i < plan.relations.size(); ++i) {
    plan.relations[i].roles = roles_from(*request.relations()->Get(i), i, plan);
  }
  return plan;
}

}  // namespace hopd::daemon
