// How both devices hash a sample's nodes, to find those that are repeated.
#pragma once

#include "kernels/rules/types.h"

namespace hopd::kernels {

// Identifies a node of a disjoint sample: its seed's tree in the high half, and its id in the low.
using TreeKey = unsigned long long;

HOPD_HOST_DEVICE constexpr TreeKey tree_key(Position tree, NodeId node) {
  return (TreeKey{tree} << 32) | node;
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
