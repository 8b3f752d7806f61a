#pragma once

#include <span>
#include <utility>
#include <vector>

#include "kernels/rules/types.h"

namespace hopd::kernels {

// Turns node ids into positions in a sample's node list, by first occurrence.
class NodeNumbering {
 public:
  // Forgets all nodes without touching the table.
  void clear() { base_ += std::exchange(size_, 0); }

  // Makes room for `most` positions, in a graph of `num_nodes`. It may forget all nodes.
  void reserve(std::size_t most, NodeId num_nodes);

  // The positions given out so far.
  Position size() const { return size_; }

  // Gives the next positions to nodes that the job has. `first` is always their TypeView::first.
  void enter(std::span<const NodeId> nodes, NodeId first);

  // Replaces each id by its position, and appends new ids to `nodes`. Every node that is already in
  // `nodes` must have been entered.
  void number(std::span<std::uint32_t> ids, NodeId first, std::vector<NodeId>& nodes);

  // Replaces each id by its position, or by kNone if it has none.
  void look_up(std::span<std::uint32_t> ids, NodeId first);

  std::size_t bytes() const { return words_.size() * sizeof(std::uint32_t); }

 private:
  // Calls visit(id, place) for each id in turn, with its place in the table. With `claim`, the
  // visitor must fill an unused place.
  template <class Id, class Visit>
  void visit_places(std::span<Id> ids, NodeId first, bool claim, Visit visit);

  // Direct: a position for each node of the graph. Hashed: pairs of node and position.
  std::vector<std::uint32_t> words_;
  bool direct_ = false;
  // An entry holds base_ + its position. An unused one holds kNone or less than base_, so
  // subtracting base_ wraps past any position. A direct table thus needs no wipe between jobs.
  Position base_ = 0;
  Position size_ = 0;
};

}  // namespace hopd::kernels
