// The shape of the table that finds a sample's repeated nodes.
#pragma once

#include "kernels/rules/types.h"

namespace hopd::kernels {

struct NodeTableShape {
  bool direct;  // A 4-byte slot for each node of the graph; else 8-byte slots, probed linearly.
  std::uint32_t slots;

  constexpr std::uint64_t bytes() const { return std::uint64_t{slots} * (direct ? 4 : 8); }
};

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

HOPD_HOST_DEVICE constexpr std::uint32_t next_slot(std::uint32_t slot, std::uint32_t slots) {
  return slot + 1 == slots ? 0 : slot + 1;
}

}  // namespace hopd::kernels
