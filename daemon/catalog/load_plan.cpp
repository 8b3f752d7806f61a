#include "daemon/catalog/load_plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "libclient/protocol/attributes.h"
#include "libclient/protocol/book.h"
#include "libclient/protocol/checks.h"

namespace hopd::daemon {
namespace {

// Far past any memory, and small enough that no size computed from it wraps.
constexpr std::uint64_t kMaxCount = std::uint64_t{1} << 48;

shm::ArrayEntry array_from(const wire::ArraySpec& spec, const LoadPlan& plan) {
  const std::string_view name = protocol::text_of(spec.name());
  const std::string_view dtype = protocol::text_of(spec.dtype());
  const std::vector<std::uint64_t> shape = protocol::copy_of(spec.shape());
  const std::uint64_t row_bytes = protocol::checked_row_bytes(name, dtype, shape);
  require_supported(spec.domain() <= wire::Domain::MAX && spec.owner() == 0 &&
                        shape[0] <= kMaxCount / std::max<std::uint64_t>(row_bytes, 1),
                    "such an array");
  const bool of_edges = spec.domain() == wire::Domain::edge;
  const auto require_list_of = [&](std::string_view type) {
    require_supported(dtype == type && shape.size() == 1 && !of_edges, "such a split or id map");
  };
  if (name == shm::kIdOffsets || name == shm::kIdText) {
    require_list_of(name == shm::kIdOffsets ? "uint64" : "uint8");
  } else if (name.starts_with(protocol::kSplitPrefix)) {
    protocol::check_array_name(name.substr(protocol::kSplitPrefix.size()));
    require_list_of("int64");
  } else {
    protocol::check_array_name(name);
    protocol::check_row_count(name, of_edges, shape[0], of_edges ? plan.num_edges : plan.num_nodes);
  }
  return {
      std::string(name),   static_cast<shm::Domain>(spec.domain()), 0, std::string(dtype), shape,
      shape[0] * row_bytes};
}

shm::EdgeRoles roles_from(const wire::Relation& relation, const LoadPlan& plan) {
  shm::EdgeRoles roles{std::string(protocol::text_of(relation.weight_attr())),
                       std::string(protocol::text_of(relation.time_attr())),
                       relation.times_of_nodes(), relation.times_are_dates()};
  const auto is_there = [&](const std::string& name, shm::Domain domain) {
    return name.empty() || std::ranges::any_of(plan.arrays, [&](const shm::ArrayEntry& array) {
             return array.name == name && array.domain == domain;
           });
  };
  require_supported(
      is_there(roles.weight_attr, shm::Domain::edge) &&
          is_there(roles.time_attr, roles.times_of_nodes ? shm::Domain::node : shm::Domain::edge),
      "weights or times without their attribute");
  return roles;
}

PartitionPlan partition_from(const wire::Partitioning* request) {
  if (request == nullptr) return {.layout = protocol::layout_of({}, {}, {})};
  require_supported(request->method() <= wire::PartitionMethod::MAX, "with that partitioner");
  const std::string_view label = protocol::text_of(request->label());
  protocol::check_partition_label(label);
  return {request->method(), std::string(label), request->layout()};
}

}  // namespace

void require_supported(bool holds, const char* what) {
  if (holds) return;
  throw Error(ErrorCode::invalid_argument,
              fmt::format("this daemon cannot load {}. Use a client of the same release.", what));
}

LoadPlan plan_from(const wire::BeginLoad& request) {
  protocol::check_graph_name(protocol::text_of(request.name()));
  require_supported(
      protocol::size_of(request.node_types()) == 1 && protocol::size_of(request.relations()) == 1,
      "anything but one node type and one relation");
  LoadPlan plan{.name = request.name()->str(),
                .num_nodes = request.node_types()->Get(0)->num_nodes(),
                .num_edges = request.relations()->Get(0)->num_edges(),
                .undirected = request.undirected(),
                .overwrite = request.overwrite(),
                .partition = partition_from(request.partitioning()),
                .temporary = request.temporary()};
  if (plan.temporary && plan.stated_layout()) {
    throw Error(
        ErrorCode::invalid_argument,
        "a temporary graph stays whole on one daemon. Leave out the partition, or store it.");
  }
  if (plan.num_nodes > shm::kMaxNodes || plan.num_edges > kMaxCount) {
    throw Error(ErrorCode::limit_exceeded,
                fmt::format("a graph may have {} nodes and {} edges, and this one has {} and {}. "
                            "Load a part of it.",
                            shm::kMaxNodes, kMaxCount, plan.num_nodes, plan.num_edges));
  }
  require_supported(protocol::size_of(request.content()) == sizeof plan.content,
                    "a graph without its content hash");
  std::memcpy(plan.content.data(), request.content()->data(), sizeof plan.content);
  require_supported(protocol::size_of(request.arrays()) <= protocol::kMaxArrays, "so many arrays");
  std::set<std::pair<std::string, shm::Domain>> names;
  for (flatbuffers::uoffset_t i = 0; i < protocol::size_of(request.arrays()); ++i) {
    const shm::ArrayEntry& array =
        plan.arrays.emplace_back(array_from(*request.arrays()->Get(i), plan));
    require_supported(names.emplace(array.name, array.domain).second, "two arrays of one name");
  }
  plan.roles = roles_from(*request.relations()->Get(0), plan);
  return plan;
}

}  // namespace hopd::daemon
