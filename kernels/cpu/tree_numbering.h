#pragma once

#include <span>
#include <vector>

#include "kernels/rules/node_hash.h"

namespace hopd::kernels {

// NodeNumbering for a disjoint sample, where a node is new once in each tree.
class TreeNumbering {
 public:
  // Replaces each id by its position, appending those that are new to `nodes` and `trees`. An edge
  // is in the tree of its target.
  void number(std::span<std::uint32_t> ids, const Position* targets, std::vector<NodeId>& nodes,
              std::vector<Position>& trees);

 private:
  std::vector<TreeSlot> slots_;
};

}  // namespace hopd::kernels
