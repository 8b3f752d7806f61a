#include "daemon/catalog/load.h"

#include <algorithm>
#include <cmath>

#include "libclient/protocol/book.h"

namespace hopd::daemon {
namespace {

// Refuses a graph that cannot fit before any of it is sent. Parts may be of any size.
shm::Reservation reserve_counters(const LoadPlan& plan, std::uint32_t ranks, shm::Budget& budget) {
  const std::uint64_t counters = plan.num_nodes * sizeof(std::uint64_t);
  std::uint64_t least = 2 * counters + plan.num_edges * sizeof(std::uint32_t);
  for (const shm::ArrayEntry& array : plan.arrays) least += array.bytes;
  if (ranks == 1) reserve_for_graph(budget, least);
  return reserve_for_graph(budget, counters);
}

}  // namespace

Load::Load(LoadPlan plan, std::uint64_t num_copied, std::uint32_t ranks,
           std::unique_ptr<Destination> destination, shm::Budget& budget)
    : plan_(std::move(plan)),
      num_copied_(num_copied),
      ranks_(ranks),
      counters_(reserve_counters(plan_, ranks, budget)),
      counter_(plan_.num_nodes, plan_.num_edges, plan_.undirected, plan_.roles.has_times()),
      destination_(std::move(destination)),
      array_bytes_(plan_.arrays.size()) {
  require_as_planned(num_copied <= plan_.num_nodes);
  hash_.add_roles(plan_.roles.weight_attr, plan_.roles.time_attr, plan_.roles.times_of_nodes,
                  plan_.roles.times_are_dates);
  for (const shm::ArrayEntry& array : plan_.arrays) {
    hash_.add_array(array.name, array.domain == shm::Domain::edge, array.dtype, array.shape);
  }
  open_once_counted();
}

std::uint64_t Load::num_owners() const {
  return plan_.partition.method == wire::PartitionMethod::table ? plan_.num_nodes : 0;
}

void Load::open_once_counted() {
  const PartitionPlan& partition = plan_.partition;
  if (partition.owners.size() < num_owners() || partition.copied.size() < num_copied_) return;
  if (!counter_.has_counted()) return;
  require_as_planned(partition.layout ==
                     protocol::layout_of(partition.method, partition.owners, partition.copied));
  writer_ = &destination_->open(plan_, counter_);
}

void Load::add_book(std::span<const std::uint8_t> owners, NodeSpan copied) {
  PartitionPlan& partition = plan_.partition;
  require_as_planned(
      writer_ == nullptr && owners.size() <= num_owners() - partition.owners.size() &&
      copied.size() <= num_copied_ - partition.copied.size() &&
      std::ranges::all_of(owners, [&](auto rank) { return rank < ranks_; }) &&
      std::ranges::all_of(copied, [&](auto node) { return node < plan_.num_nodes; }));
  partition.owners.insert(partition.owners.end(), owners.begin(), owners.end());
  partition.copied.insert(partition.copied.end(), copied.begin(), copied.end());
  destination_->show_progress();
  open_once_counted();
}

void Load::check_values(const PieceValues& values, std::size_t edges) const {
  const shm::EdgeRoles& roles = plan_.roles;
  const bool has_reverse_times = roles.has_times() && roles.times_of_nodes && plan_.undirected;
  require_as_planned(values.weights.size() == (roles.has_weights() ? edges : 0) &&
                     values.times.size() == (roles.has_times() ? edges : 0) &&
                     values.reverse_times.size() == (has_reverse_times ? edges : 0) &&
                     std::ranges::all_of(values.weights, [](double each) {
                       return std::isfinite(each) && each >= 0;
                     }));
}

void Load::add_edges(NodeSpan sources, NodeSpan targets, PieceValues values) {
  destination_->show_progress();
  if (writer_ != nullptr) {
    check_values(values, targets.size());
    hash_.add_edge_values(values.weights, values.times, values.reverse_times);
    EdgePiece piece = counter_.check_again(sources, targets);
    piece.values = std::move(values);
    writer_->place(piece);
    hash_.add_edges(sources, targets);
  } else {
    counter_.count(sources, targets);
    open_once_counted();
  }
}

void Load::add_array_bytes(std::size_t array, std::span<const std::uint8_t> bytes) {
  require_as_planned(writer_ != nullptr && array >= current_array_ && array < plan_.arrays.size() &&
                     bytes.size() <= plan_.arrays[array].bytes - array_bytes_[array]);
  current_array_ = array;
  writer_->write_array(array, array_bytes_[array], std::as_bytes(bytes));
  hash_.add_array_bytes(bytes);
  array_bytes_[array] += bytes.size();
}

GraphPtr Load::commit() {
  require_as_planned(
      writer_ != nullptr && counter_.has_seen_again() &&
      std::ranges::equal(array_bytes_, plan_.arrays, {}, {}, &shm::ArrayEntry::bytes) &&
      hash_.finish(plan_.num_nodes, plan_.undirected) == plan_.content);
  return destination_->commit(plan_);
}

}  // namespace hopd::daemon
