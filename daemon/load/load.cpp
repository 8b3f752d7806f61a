#include "daemon/load/load.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "daemon/graph/on_the_wire.h"
#include "libclient/protocol/cluster/book.h"

namespace hopd::daemon {
namespace {

// Reserves the degree counters. On one rank, refuses a graph that cannot fit before it is sent.
shm::Reservation reserve_counters(const LoadPlan& plan, std::uint32_t ranks, shm::Budget& budget) {
  std::uint64_t counters = 0;
  std::uint64_t least = 0;
  for (const RelationEntry& relation : plan.relations) {
    counters += plan.node_types[relation.target_type].num_nodes * sizeof(std::uint64_t);
    least += relation.input_edges * sizeof(std::uint32_t);
  }
  least += 2 * counters;
  for (const ArrayEntry& array : plan.arrays) least += array.is_attribute() ? 0 : array.bytes;
  if (ranks == 1) reserve_for_graph(budget, least);
  return reserve_for_graph(budget, counters);
}

// Rebuilds the fields of BeginLoad that the content hash covers.
wire::BeginLoadT announcement_of(const LoadPlan& plan) {
  wire::BeginLoadT announced;
  announced.undirected = plan.undirected;
  announced.coalesce = plan.coalesce;
  for (const auto& type : plan.node_types) announced.node_types.push_back(on_the_wire(type));
  for (const auto& relation : plan.relations) {
    announced.relations.push_back(on_the_wire(relation));
    announced.relations.back()->num_edges = relation.input_edges;
  }
  for (const auto& array : plan.arrays) announced.arrays.push_back(on_the_wire(array));
  return announced;
}

}  // namespace

Load::Load(LoadPlan plan, std::uint64_t num_copied, std::uint32_t ranks,
           std::unique_ptr<LoadTransaction> transaction, shm::Budget& budget)
    : plan_(std::move(plan)),
      num_copied_(num_copied),
      ranks_(ranks),
      counter_memory_(reserve_counters(plan_, ranks, budget)),
      transaction_(std::move(transaction)),
      array_bytes_(plan_.arrays.size()) {
  require_as_planned(num_copied_ <= plan_.num_nodes());
  for (const RelationEntry& each : plan_.relations) {
    counters_.emplace_back(plan_.node_types[each.source_type].num_nodes,
                           plan_.node_types[each.target_type].num_nodes, each.input_edges,
                           plan_.undirected && each.source_type == each.target_type,
                           each.roles.has_times());
  }
  open_once_counted();
}

std::uint64_t Load::num_owners() const {
  return plan_.partition.method == wire::PartitionMethod::table ? plan_.num_nodes() : 0;
}

void Load::open_once_counted() {
  const PartitionPlan& partition = plan_.partition;
  if (partition.owners.size() < num_owners() || partition.copied.size() < num_copied_) return;
  if (!std::ranges::all_of(counters_, &EdgeCounter::has_counted)) return;
  require_as_planned(partition.layout == protocol::layout_of(partition.method, partition.owners,
                                                             partition.copied, partition.replicas));
  writer_ = &transaction_->open(plan_, counters_);
}

void Load::add_book(std::span<const std::uint8_t> owners, NodeSpan copied) {
  PartitionPlan& partition = plan_.partition;
  require_as_planned(
      writer_ == nullptr && owners.size() <= num_owners() - partition.owners.size() &&
      copied.size() <= num_copied_ - partition.copied.size() &&
      std::ranges::all_of(owners, [&](auto rank) { return rank < ranks_; }) &&
      std::ranges::all_of(copied, [end = plan_.num_nodes()](auto node) { return node < end; }));
  partition.owners.insert(partition.owners.end(), owners.begin(), owners.end());
  partition.copied.insert(partition.copied.end(), copied.begin(), copied.end());
  transaction_->show_progress();
  open_once_counted();
}

void Load::check_values(const EdgePiece& piece) const {
  const PieceValues& values = piece.values;
  const std::size_t edges = piece.targets.size();
  const EdgeRoles& roles = plan_.relations[piece.relation].roles;
  const bool has_reverse_times = roles.has_times() && roles.times_of_nodes && piece.undirected;
  require_as_planned(values.weights.size() == (roles.has_weights() ? edges : 0) &&
                     values.times.size() == (roles.has_times() ? edges : 0) &&
                     values.reverse_times.size() == (has_reverse_times ? edges : 0) &&
                     std::ranges::all_of(values.weights, [](double each) {
                       return std::isfinite(each) && each >= 0;
                     }));
}

void Load::add_edges(std::uint32_t relation, NodeSpan sources, NodeSpan targets,
                     PieceValues values) {
  require_as_planned(relation < counters_.size());
  transaction_->show_progress();
  if (writer_ != nullptr) {
    hash_.add_edge_values(values.weights, values.times, values.reverse_times);
    EdgePiece piece = counters_[relation].check_again(sources, targets);
    piece.values = std::move(values);
    piece.relation = relation;
    check_values(piece);
    writer_->place(piece);
    hash_.add_edges(sources, targets);
  } else {
    counters_[relation].count(sources, targets);
    open_once_counted();
  }
}

void Load::add_array_bytes(std::size_t array, std::span<const std::uint8_t> bytes) {
  require_as_planned(writer_ != nullptr && (array >= current_array_ || plan_.secret != 0) &&
                     !has_row_.contains(array) && array < plan_.arrays.size() &&
                     bytes.size() <= plan_.arrays[array].bytes - array_bytes_[array]);
  current_array_ = array;
  writer_->write_array(array, array_bytes_[array], std::as_bytes(bytes));
  hash_.add_array_bytes(bytes);
  array_bytes_[array] += bytes.size();
}

void Load::add_rows(std::size_t array, NodeSpan nodes, std::span<const std::uint8_t> rows) {
  require_as_planned(writer_ != nullptr && array < plan_.arrays.size());
  const ArrayEntry& entry = plan_.arrays[array];
  require_as_planned(entry.is_attribute() && entry.domain == Domain::node &&
                     rows.size() == nodes.size() * entry.row_bytes() &&
                     (array_bytes_[array] == 0 || has_row_.contains(array)));
  std::vector<bool>& has_row = has_row_[array];
  has_row.resize(entry.shape[0]);
  for (const std::uint32_t node : nodes) {
    require_as_planned(node < has_row.size());
    if (has_row[node]) {
      throw Error(
          ErrorCode::invalid_argument,
          fmt::format("node {} gets a second row of attribute '{}'. Give each node's row in "
                      "one share, once.",
                      node, entry.name));
    }
    has_row[node] = true;
  }
  writer_->write_rows(array, nodes, std::as_bytes(rows));
  array_bytes_[array] += rows.size();
}

GraphPtr Load::commit() {
  require_as_planned(writer_ != nullptr &&
                     std::ranges::all_of(counters_, &EdgeCounter::has_seen_again) &&
                     std::ranges::equal(array_bytes_, plan_.arrays, {}, {}, &ArrayEntry::bytes) &&
                     (plan_.secret != 0 || hash_.finish(announcement_of(plan_)) == plan_.content));
  return transaction_->commit(plan_);
}

}  // namespace hopd::daemon
