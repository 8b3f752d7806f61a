// A partitioned graph's table of owners is read in the daemon's shared copy.
#include <fmt/format.h>
#include <hopd/graph.h>

#include <algorithm>
#include <numeric>

#include "libclient/protocol/checks.h"
#include "libclient/protocol/cluster/book.h"
#include "libclient/src/graph/holes.h"

namespace hopd {

struct detail::Book {
  std::string graph;
  std::int64_t num_nodes;
  std::vector<std::uint32_t> range_ends;  // One a rank. With `table`, only their count is used.
  Holes holes;
  SharedArray<std::uint8_t> table;
};

PartitionBook Graph::partition_book(std::string_view type) const {
  if (follows()) return newest().partition_book(type);
  const std::int64_t nodes = info().node_type(type).num_nodes;
  const bool partitioned = !info().parts.empty();
  const std::size_t ranks =
      partitioned ? info().parts.size() : handle_->connection().welcome()->ranks;
  detail::Book book{info().name, nodes,
                    protocol::balanced_range_ends(nodes, static_cast<std::uint32_t>(ranks)),
                    detail::Holes(*handle_, info().node_type(type))};
  if (partitioned) {
    book.table = handle_->array<std::uint8_t>(protocol::kOwners, wire::Domain::node,
                                              detail::type_number(info(), type));
  }
  return PartitionBook(std::make_shared<detail::Book>(std::move(book)));
}

std::int64_t PartitionBook::num_nodes() const { return book_->num_nodes; }

int PartitionBook::num_ranks() const { return static_cast<int>(book_->range_ends.size()); }

int PartitionBook::owner(std::int64_t node) const {
  protocol::check_node_ids({node}, "nodes", book_->graph, num_nodes());
  if (!book_->table.values.empty()) return book_->table.values[node];
  const std::vector<std::uint32_t>& ends = book_->range_ends;
  return static_cast<int>(std::ranges::upper_bound(ends, node) - ends.begin());
}

std::vector<std::int64_t> PartitionBook::nodes_on(int rank) const {
  if (rank < 0 || rank >= num_ranks()) {
    throw Error(ErrorCode::invalid_argument,
                fmt::format("there is no rank {}. Give one from 0 to {}.", rank, num_ranks() - 1));
  }
  std::vector<std::int64_t> nodes;
  if (book_->table.values.empty()) {
    const std::int64_t first = rank == 0 ? 0 : book_->range_ends[rank - 1];
    nodes.resize(book_->range_ends[rank] - first);
    std::iota(nodes.begin(), nodes.end(), first);
  }
  for (std::int64_t node = 0; node < std::ssize(book_->table.values); ++node) {
    if (book_->table.values[node] == rank) nodes.push_back(node);
  }
  return book_->holes.removed_from(std::move(nodes));
}

}  // namespace hopd
