// How a GPU finds a sample's repeated nodes. Seed i is *occurrence* i, and the source of pick e is
// occurrence num_seeds + e. Each occurrence must learn the first of its node.
//
// One table for a job would take a random write to the GPU's memory for each, which costs more than
// drawing the edge. So each tile of occurrences is sorted by a hash of the node, into *buckets*,
// and a block then takes one bucket's run from every tile into a table in shared memory.
#pragma once

#include <algorithm>

#include "kernels/rules/types.h"

namespace hopd::kernels {

inline constexpr std::uint32_t kTileThreads = 512;
inline constexpr std::uint32_t kTileOccurrences = 4096;
inline constexpr std::uint32_t kThreadOccurrences = kTileOccurrences / kTileThreads;

// With the one for gaps.
inline constexpr std::uint32_t kMostBuckets = 4096;
inline constexpr std::uint32_t kTableBytes = 40 << 10;

// A slot holds a node and an occurrence, and in a disjoint job a tree. Both counts are the largest
// primes that fit, so that any stride reaches every slot.
HOPD_HOST_DEVICE constexpr std::uint32_t table_slots(bool trees) { return trees ? 3413 : 5119; }

// The first four are by occurrence, but sorted within each tile.
struct Buckets {
  NodeId* nodes;            // Counted through the types.
  Position* trees;          // Null unless the job is disjoint.
  std::int16_t* ways_back;  // To where it was before the sort.
  std::uint32_t* firsts;    // kNone for a gap.

  std::uint32_t* tile_starts;  // The seeds' tiles, then each step's.
  std::uint16_t* bounds;       // For each tile: where each bucket begins, and then its gaps.
  std::uint32_t count;
};

// What one hop of one job asks of them.
struct FindTask {
  Buckets buckets;
  std::uint32_t first_tile;  // The hop's. Earlier ones only fill the tables.
  std::uint32_t tile_end;
  std::uint32_t buckets_a_block;
  std::uint32_t passes;       // Each takes its share of a block's nodes, so that they fit.
  std::uint32_t entered_end;  // Occurrences from here on only look: their first may be kNone.
};

// The tables that would hold so many nodes, or keep the GPU busy with so many occurrences.
constexpr std::uint64_t tables_for(std::uint64_t nodes, std::uint64_t occurrences, bool trees) {
  constexpr std::uint64_t kEnoughBlocks = 256;
  // Trees come nearer to the nodes that they might have.
  const std::uint64_t room = table_slots(trees) * (trees ? 5 : 6) / 8;
  return std::max({divide_up(nodes, room),
                   std::min(occurrences / (kTileOccurrences / 2), kEnoughBlocks),
                   std::uint64_t{1}});
}

}  // namespace hopd::kernels
