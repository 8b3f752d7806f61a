#include "libclient/src/upload/book_to_send.h"

#include <fmt/format.h>

#include <algorithm>

#include "libclient/protocol/checks.h"
#include "libclient/protocol/cluster/book.h"

namespace hopd::detail {
namespace {

static_assert(static_cast<int>(Partitioner::table) ==
              static_cast<int>(wire::PartitionMethod::table));

[[noreturn]] void refuse(const std::string& fault) {
  throw Error(ErrorCode::invalid_argument, fault);
}

}  // namespace

BookToSend::BookToSend(const Partitioning& given, std::uint64_t num_nodes, std::uint32_t ranks) {
  protocol::check_partition_label(given.label);
  protocol::check_replicas(given.replicas, ranks);
  if (given.method != Partitioner::table && !given.owners.empty()) {
    refuse("owners are given, but would be ignored. Choose Partitioner::table, or leave them out.");
  }
  if (given.method == Partitioner::table && given.owners.size() != num_nodes) {
    refuse(fmt::format("there are {} owners for {} nodes. Give one rank for each node.",
                       given.owners.size(), num_nodes));
  }
  for (std::size_t node = 0; node < given.owners.size(); ++node) {
    const std::int64_t rank = given.owners[node];
    if (rank < 0 || rank >= ranks) {
      refuse(fmt::format("owners[{}] is {}. Give ranks from 0 to {}.", node, rank, ranks - 1));
    }
    owners.push_back(static_cast<std::uint8_t>(rank));
  }
  for (std::size_t i = 0; i < given.copied.size(); ++i) {
    const std::int64_t node = given.copied[i];
    if (static_cast<std::uint64_t>(node) >= num_nodes) {
      refuse(fmt::format("copied[{}] is {}. Give nodes below {}.", i, node, num_nodes));
    }
    copied.push_back(static_cast<std::uint32_t>(node));
  }
  // Sorting gives the same set of nodes the same layout, whatever order it came in.
  std::ranges::sort(copied);
  copied.erase(std::ranges::unique(copied).begin(), copied.end());

  description.method = static_cast<wire::PartitionMethod>(given.method);
  description.label = given.label;
  description.replicas = given.replicas;
  description.layout =
      protocol::layout_of(description.method, owners, copied, description.replicas);
  description.num_copied = copied.size();
}

}  // namespace hopd::detail
