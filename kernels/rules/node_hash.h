// The shape of the table that finds a sample's repeated nodes.
#pragma once

#include "kernels/rules/types.h"

namespace hopd::kernels {

// In a disjoint sample, a node within its seed's tree.
using TreeKey = unsigned long long;
inline constexpr TreeKey kNoTreeKey = ~TreeKey{0};

HOPD_HOST_DEVICE constexpr TreeKey tree_key(Position tree, NodeId node) {
  return (TreeKey{tree} << 32) | node;
}

struct alignas(16) TreeSlot {
  TreeKey key;
  std::uint32_t occurrence;
};

struct NodeTableShape {
  bool direct;  // A 4-byte slot for each node of the graph; else slots that are probed linearly,
  std::uint32_t slots;
  bool by_tree;              // which are TreeSlots, or else have 8 bytes.
  std::uint32_t tree_slots;  // If not 0, each tree keeps to a run of so many, which stays in cache.

  constexpr std::uint64_t bytes() const {
    return std::uint64_t{slots} * (by_tree ? sizeof(TreeSlot) : direct ? 4 : 8);
  }
};

// Trees get runs only if all of them could reach their largest size: an overfull run would make
// every probe in it long.
constexpr NodeTableShape tree_table_shape(std::uint64_t max_nodes, std::uint64_t trees,
                                          std::uint64_t largest_tree) {
  const auto slots = static_cast<std::uint32_t>(max_nodes + max_nodes / 2 + 1);
  const bool has_runs = trees > 0 && slots / trees > largest_tree + largest_tree / 8;
  return {false, slots, true, has_runs ? static_cast<std::uint32_t>(slots / trees) : 0};
}

// Direct only where that is the smaller table, so scratch follows the job and not the graph.
constexpr NodeTableShape node_table_shape(std::uint64_t max_nodes, NodeId num_nodes) {
  const NodeTableShape hashed{false, static_cast<std::uint32_t>(max_nodes + max_nodes / 2 + 1)};
  const NodeTableShape direct{true, num_nodes};
  return direct.bytes() <= hashed.bytes() ? direct : hashed;
}

// Two multiplications, because one leaves ids with a common stride in long runs of slots.
HOPD_HOST_DEVICE constexpr std::uint32_t home_slot(NodeId node, std::uint32_t slots) {
  std::uint32_t hash = node * 0x9e3779b1U;
  hash = (hash ^ (hash >> 15)) * 0x85ebca6bU;
  return static_cast<std::uint32_t>((std::uint64_t{hash} * slots) >> 32);
}

HOPD_HOST_DEVICE constexpr std::uint32_t home_slot(TreeKey key, NodeTableShape shape) {
  const auto tree = static_cast<Position>(key >> 32);
  const auto node = static_cast<NodeId>(key);
  if (shape.tree_slots == 0) return home_slot(node + tree * 0x7feb352dU, shape.slots);
  return tree * shape.tree_slots + home_slot(node, shape.tree_slots);
}

HOPD_HOST_DEVICE constexpr std::uint32_t next_slot(std::uint32_t slot, std::uint32_t slots) {
  return slot + 1 == slots ? 0 : slot + 1;
}

}  // namespace hopd::kernels
