// Operations on a NodeTable. Claims run together; reads wait for a later kernel. A slot keeps the
// least occurrence that claimed it, so the order in which threads arrive never shows.
#pragma once

#include "kernels/cuda/tasks.h"

namespace hopd::kernels {

// A hashed slot holds its occurrence in its low bits, so that one atomicMin lowers the occurrence.
using HashedSlot = unsigned long long;
inline constexpr HashedSlot kEmptySlot = ~HashedSlot{0};

struct FirstOccurrence {
  NodeId node;
  std::uint32_t occurrence;
  Position tree;
};

__device__ inline std::uint32_t claim_tree_slot(NodeTable table, TreeKey key,
                                                std::uint32_t occurrence) {
  auto* const slots = static_cast<TreeSlot*>(table.memory);
  for (std::uint32_t slot = home_slot(key, table.shape.slots);;
       slot = next_slot(slot, table.shape.slots)) {
    const TreeKey found = atomicCAS(&slots[slot].key, kNoTreeKey, key);
    if (found != kNoTreeKey && found != key) continue;
    atomicMin(&slots[slot].occurrence, occurrence);
    return slot;
  }
}

// Records an occurrence of `node` and returns its slot. Without trees, `tree` is 0.
__device__ inline std::uint32_t claim_slot(NodeTable table, Position tree, NodeId node,
                                           std::uint32_t occurrence) {
  if (table.shape.wide) return claim_tree_slot(table, tree_key(tree, node), occurrence);
  if (table.shape.direct) {
    atomicMin(static_cast<std::uint32_t*>(table.memory) + node, occurrence);
    return node;
  }
  auto* const slots = static_cast<HashedSlot*>(table.memory);
  const HashedSlot key = (HashedSlot{tree} << table.shape.node_bits) | node;
  const HashedSlot mine = (key << table.shape.occurrence_bits) | occurrence;
  for (std::uint32_t slot = home_slot(tree_key(tree, node), table.shape.slots);;
       slot = next_slot(slot, table.shape.slots)) {
    const HashedSlot found = atomicCAS(slots + slot, kEmptySlot, mine);
    if (found == kEmptySlot) return slot;
    if (found >> table.shape.occurrence_bits != key) continue;
    if (mine < found) atomicMin(slots + slot, mine);
    return slot;
  }
}

// The node's slot, or else an empty one, whose occurrence is kNone. Not for trees.
__device__ inline std::uint32_t find_slot(NodeTable table, NodeId node) {
  if (table.shape.direct) return node;
  const auto* const slots = static_cast<const HashedSlot*>(table.memory);
  std::uint32_t slot = home_slot(node, table.shape.slots);
  while (slots[slot] != kEmptySlot && slots[slot] >> 32 != node) {
    slot = next_slot(slot, table.shape.slots);
  }
  return slot;
}

// Each of `firsts` comes with a slot as its node, or with kNone. Nothing branches between the
// reads, so they are in flight together.
template <std::size_t kCount>
__device__ void read_slots(NodeTable table, FirstOccurrence (&firsts)[kCount]) {
  const auto read_each = [&](auto read) {
#pragma unroll
    for (FirstOccurrence& first : firsts) {
      const bool absent = first.node == kNone;
      first = read(absent ? 0 : first.node);
      if (absent) first.occurrence = kNone;
    }
  };
  const auto low_bits = [](HashedSlot word, int bits) {
    return static_cast<std::uint32_t>(word & ((HashedSlot{1} << bits) - 1));
  };
  if (table.shape.wide) {
    read_each([&](std::uint32_t slot) {
      const uint4 words = __ldcg(static_cast<const uint4*>(table.memory) + slot);
      return FirstOccurrence{.node = words.x, .occurrence = words.z, .tree = words.y};
    });
  } else if (table.shape.direct) {
    read_each([&](std::uint32_t slot) {
      return FirstOccurrence{slot, __ldcg(static_cast<const std::uint32_t*>(table.memory) + slot)};
    });
  } else {
    read_each([&](std::uint32_t slot) {
      const HashedSlot found = __ldcg(static_cast<const HashedSlot*>(table.memory) + slot);
      const HashedSlot key = found >> table.shape.occurrence_bits;
      return FirstOccurrence{low_bits(key, table.shape.node_bits),
                             low_bits(found, table.shape.occurrence_bits),
                             static_cast<Position>(key >> table.shape.node_bits)};
    });
  }
}

}  // namespace hopd::kernels
