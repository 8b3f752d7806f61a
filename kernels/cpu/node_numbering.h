#pragma once

#include <span>
#include <vector>

#include "kernels/rules/types.h"

namespace hopd::kernels {

// Turns node ids into positions in a sample's node list, by first occurrence.
class NodeNumbering {
 public:
  // Knows only `nodes` afterwards, and has room for `most_new` more of a graph's `num_nodes`.
  void reset(std::span<const NodeId> nodes, std::size_t most_new, NodeId num_nodes);

  // Replaces each id by its position, appending those not seen before to `nodes`.
  void number(std::span<std::uint32_t> ids, std::vector<NodeId>& nodes);

  // Replaces each id by its position, or by kNone if it has none.
  void look_up(std::span<std::uint32_t> ids);

 private:
  // Calls visit(id, position) for each id in turn, with its place in the table: kNone if unused.
  // With `claim`, the visitor must fill an unused place.
  template <class Id, class Visit>
  void visit_places(std::span<Id> ids, bool claim, Visit visit);

  // Direct: a position for each node of the graph. Hashed: pairs of node and position.
  std::vector<std::uint32_t> words_;
  bool direct_ = false;
};

}  // namespace hopd::kernels
