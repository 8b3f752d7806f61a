// The shape of the table that finds a sample's repeated nodes.
#pragma once

#include <bit>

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
  bool direct;  // A 4-byte slot for each node of the graph; else slots that are probed linearly.
  std::uint32_t slots;

  // Such a slot is one word: from the top a tree, if there are trees, a node and an occurrence.
  // Where those do not fit, it is a TreeSlot.
  bool wide = false;
  std::uint8_t node_bits = 32;
  std::uint8_t occurrence_bits = 32;

  constexpr std::uint64_t bytes() const {
    return std::uint64_t{slots} * (wide ? sizeof(TreeSlot) : direct ? 4 : 8);
  }
};

constexpr std::uint32_t slots_for(std::uint64_t max_nodes) {
  return static_cast<std::uint32_t>(max_nodes + max_nodes / 2 + 1);
}

// Each of a disjoint job's seeds and picks may be a node, and is an occurrence.
constexpr NodeTableShape tree_table_shape(std::uint64_t max_nodes, Position trees,
                                          NodeId num_nodes) {
  const auto node_bits = static_cast<std::uint8_t>(std::bit_width(num_nodes));
  const auto occurrence_bits = static_cast<std::uint8_t>(std::bit_width(max_nodes));
  return {false, slots_for(max_nodes), std::bit_width(trees) + node_bits + occurrence_bits > 64,
          node_bits, occurrence_bits};
}

// Direct only where that is the smaller table, so scratch follows the job and not the graph.
constexpr NodeTableShape node_table_shape(std::uint64_t max_nodes, NodeId num_nodes) {
  const NodeTableShape hashed{false, slots_for(max_nodes)};
  const NodeTableShape direct{true, num_nodes};
  return direct.bytes() <= hashed.bytes() ? direct : hashed;
}

// Two multiplications, because one leaves ids with a common stride in long runs of slots.
HOPD_HOST_DEVICE constexpr std::uint32_t home_slot(NodeId node, std::uint32_t slots) {
  std::uint32_t hash = node * 0x9e3779b1U;
  hash = (hash ^ (hash >> 15)) * 0x85ebca6bU;
  return static_cast<std::uint32_t>((std::uint64_t{hash} * slots) >> 32);
}

HOPD_HOST_DEVICE constexpr std::uint32_t home_slot(TreeKey key, std::uint32_t slots) {
  return home_slot(static_cast<NodeId>(key + (key >> 32) * 0x7feb352dU), slots);
}

HOPD_HOST_DEVICE constexpr std::uint32_t next_slot(std::uint32_t slot, std::uint32_t slots) {
  return slot + 1 == slots ? 0 : slot + 1;
}

}  // namespace hopd::kernels
