#include "libclient/partition/partition.h"

#include <fmt/format.h>
#include <hopd/error.h>

#include <algorithm>

#include "libclient/import/node_files.h"
#include "libclient/partition/by_metis.h"
#include "libclient/protocol/book.h"

namespace hopd::partition {

bool Request::names_a_file() const {
  return !method.empty() && method != "range" && method != "hash" && method != "metis" &&
         method != "hotness";
}

Plan plan(const import::EdgeFile& file, const LoadOptions& options, const Request& request,
          std::uint32_t ranks) {
  if (request.method.empty()) return {};
  if (const std::size_t lists = request.training.seeds.size(); lists > 1 && lists != ranks) {
    throw Error(ErrorCode::invalid_argument,
                fmt::format("there are {} lists of training nodes for {} ranks. Give one for all, "
                            "or one for each.",
                            lists, ranks));
  }
  std::unique_ptr<Topology> built;
  const auto graph = [&]() -> const Topology& {
    if (!built) built = std::make_unique<Topology>(file, options);
    return *built;
  };

  Plan plan{.method = Partitioner::table, .label = request.method};
  if (request.names_a_file()) {
    plan.owners = import::read_owners(request.method, file.num_nodes, ranks);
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
      std::ranges::copy(protocol::owners_by(method, file.num_nodes, ranks),
                        std::back_inserter(owners));
    }
    plan.copied = hottest_rows(graph(), request.training, owners, ranks, request.hot_rows);
  }
  return plan;
}

}  // namespace hopd::partition
