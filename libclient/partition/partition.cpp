#include "libclient/partition/partition.h"

#include <fmt/format.h>
#include <hopd/error.h>

#include <algorithm>

#include "libclient/import/nodes/node_files.h"
#include "libclient/partition/by_metis.h"
#include "libclient/protocol/cluster/book.h"
#include "libclient/protocol/relation_name.h"

namespace hopd::partition {

bool Request::names_a_file() const {
  return !method.empty() && method != "range" && method != "hash" && method != "metis" &&
         method != "hotness";
}

namespace {

// Merges all relations into one edge list, numbering the nodes type after type.
import::EdgeFile joined_edges(const import::GraphFile& file) {
  std::map<std::string, std::uint32_t> firsts;
  std::uint32_t first = 0;
  for (const import::NodeFile& nodes : file.types) {
    firsts[nodes.type] = first;
    first += static_cast<std::uint32_t>(nodes.num_nodes);
  }
  import::EdgeFile joined;
  for (const import::EdgeFile& edges : file.relations) {
    const auto name = protocol::RelationName::parse(edges.relation);
    const auto append = [&](const Nodes& ids, const std::string& type, Nodes& to) {
      std::ranges::transform(ids, std::back_inserter(to),
                             [first = firsts[type]](std::uint32_t id) { return first + id; });
    };
    append(edges.sources, name.source, joined.sources);
    append(edges.targets, name.target, joined.targets);
  }
  return joined;
}

}  // namespace

Plan plan(const import::GraphFile& file, const LoadOptions& options, const Request& request,
          std::uint32_t ranks) {
  if (request.method.empty()) return {};
  if (const std::size_t lists = request.training.seeds.size(); lists > 1 && lists != ranks) {
    throw Error(ErrorCode::invalid_argument,
                fmt::format("there are {} lists of training nodes for {} ranks. Give one for all, "
                            "or one for each.",
                            lists, ranks));
  }
  std::uint64_t num_nodes = 0;
  for (const import::NodeFile& nodes : file.types) num_nodes += nodes.num_nodes;
  import::EdgeFile joined;
  std::unique_ptr<Topology> built;
  const auto graph = [&]() -> const Topology& {
    if (built) return *built;
    if (file.is_typed()) joined = joined_edges(file);
    built = std::make_unique<Topology>(file.is_typed() ? joined : file.relations[0], num_nodes,
                                       options);
    return *built;
  };

  Plan plan{.method = Partitioner::table, .label = request.method};
  if (request.names_a_file()) {
    plan.owners = import::read_owners(request.method, num_nodes, ranks);
    plan.label = "file";
  } else if (request.method == "metis") {
    plan.owners = owners_by_metis(graph(), ranks);
  } else if (request.method == "hotness") {
    plan.owners = owners_by_hotness(graph(), request.training, ranks);
  } else {
    plan.method = request.method == "range" ? Partitioner::range : Partitioner::hash;
  }
  if (ranks > 1 && request.hot_rows.of(UINT32_MAX) > 0) {
    Nodes owners = plan.owners;
    if (plan.method != Partitioner::table) {
      const auto method = static_cast<wire::PartitionMethod>(plan.method);
      for (const import::NodeFile& nodes : file.types) {
        std::ranges::copy(protocol::owners_by(method, nodes.num_nodes, ranks),
                          std::back_inserter(owners));
      }
    }
    plan.copied = hottest_columns(graph(), request.training, owners, ranks, request.hot_rows);
  }
  return plan;
}

}  // namespace hopd::partition
