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

// Records each of `claims` whose occurrence is not kNone, and replaces its node by its slot.
// Without trees, each tree is 0. A probe waits for memory, so all of them probe together.
template <std::size_t kCount>
__device__ void claim_slots(NodeTable table, FirstOccurrence (&claims)[kCount]) {
  if (table.shape.direct || table.shape.wide) {
#pragma unroll
    for (auto& [node, occurrence, tree] : claims) {
      if (occurrence == kNone) continue;
      if (table.shape.wide) {
        node = claim_tree_slot(table, tree_key(tree, node), occurrence);
      } else {
        atomicMin(static_cast<std::uint32_t*>(table.memory) + node,
                  table.stamps.begin + occurrence);
      }
    }
    return;
  }
  auto* const slots = static_cast<HashedSlot*>(table.memory);
  HashedSlot unplaced[kCount];
#pragma unroll
  for (std::size_t i = 0; i < kCount; ++i) {
    auto& [node, occurrence, tree] = claims[i];
    const HashedSlot key = (HashedSlot{tree} << table.shape.node_bits) | node;
    unplaced[i] =
        occurrence == kNone ? kEmptySlot : (key << table.shape.occurrence_bits) | occurrence;
    if (occurrence != kNone) node = home_slot(tree_key(tree, node), table.shape.slots);
  }
  for (bool again = true; again;) {
    HashedSlot found[kCount];
#pragma unroll
    for (std::size_t i = 0; i < kCount; ++i) {
      found[i] = kEmptySlot;
      if (unplaced[i] != kEmptySlot)
        found[i] = atomicCAS(slots + claims[i].node, kEmptySlot, unplaced[i]);
    }
    again = false;
#pragma unroll
    for (std::size_t i = 0; i < kCount; ++i) {
      if (found[i] != kEmptySlot && (found[i] ^ unplaced[i]) >> table.shape.occurrence_bits != 0) {
        claims[i].node = next_slot(claims[i].node, table.shape.slots);
        again = true;
        continue;
      }
      if (found[i] != kEmptySlot && unplaced[i] < found[i])
        atomicMin(slots + claims[i].node, unplaced[i]);
      unplaced[i] = kEmptySlot;
    }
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
      const std::uint32_t occurrence =
          __ldcg(static_cast<const std::uint32_t*>(table.memory) + slot) - table.stamps.begin;
      return FirstOccurrence{slot, occurrence < table.stamps.count ? occurrence : kNone};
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
