#pragma once

#include <span>
#include <vector>

#include "kernels/rules/types.h"

namespace hopd::kernels {

// Turns node ids into positions in a sample's node list, by first occurrence.
class NodeNumbering {
 public:
  // Knows no node afterwards, and has room for `most` of a graph's `num_nodes`.
  void reset(std::size_t most, NodeId num_nodes);

  // `first` is the TypeView's, here and below. This takes the nodes so far, run after run.
  void enter(std::span<const NodeId> nodes, NodeId first);

  // Replaces each id by its position, appending those not seen before to `nodes`.
  void number(std::span<std::uint32_t> ids, NodeId first, std::vector<NodeId>& nodes);

  // Replaces each id by its position, or by kNone if it has none.
  void look_up(std::span<std::uint32_t> ids, NodeId first);

  std::size_t bytes() const { return words_.size() * sizeof(std::uint32_t); }

 private:
  // Calls visit(id, position) for each id in turn, with its place in the table: kNone if unused.
  // With `claim`, the visitor must fill an unused place.
  template <class Id, class Visit>
  void visit_places(std::span<Id> ids, NodeId first, bool claim, Visit visit);

  // Direct: a position for each node of the graph. Hashed: pairs of node and position.
  std::vector<std::uint32_t> words_;
  bool direct_ = false;
  Position entered_ = 0;
};

}  // namespace hopd::kernels
