#pragma once

#include <span>
#include <vector>

#include "kernels/rules/node_hash.h"

namespace hopd::kernels {

// NodeNumbering for a disjoint sample, where a node is new once in each tree.
class TreeNumbering {
 public:
  void reset(std::size_t most);
  void enter(std::span<const NodeId> nodes, const Position* trees, NodeId first);

  // Replaces each id by its position, appending those that are new to `nodes` and `trees`. An edge
  // is in the tree of its target.
  void number(std::span<std::uint32_t> ids, NodeId first, const Position* targets,
              std::vector<NodeId>& nodes, std::vector<Position>& trees);

 private:
  Position& place_of(TreeKey key);

  static constexpr TreeKey kNoKey = ~TreeKey{0};
  struct Slot {
    TreeKey key = kNoKey;
    Position position = kNone;
  };
  std::vector<Slot> slots_;
  Position entered_ = 0;
};

}  // namespace hopd::kernels
