// How a GPU finds a sample's repeated nodes. Seed i is *occurrence* i, and the source of pick e is
// occurrence num_seeds + e. Each occurrence must find the first occurrence of the same node.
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

// This counts the extra bucket that holds the gaps.
inline constexpr std::uint32_t kMostBuckets = 4096;
inline constexpr std::uint32_t kTableBytes = 40 << 10;

// A slot holds a node and an occurrence, and in a disjoint job a tree. Both counts are the largest
// primes that fit, so that any stride reaches every slot.
HOPD_HOST_DEVICE constexpr std::uint32_t table_slots(bool trees) { return trees ? 3413 : 5119; }

// `nodes` to `firsts` have an entry for each occurrence, sorted by bucket within each tile.
struct Buckets {
  NodeId* nodes;            // Each id has its TypeView::first added.
  Position* trees;          // Null unless the job is disjoint.
  std::int16_t* ways_back;  // Add this to an entry's index for its index before the sort.
  std::uint32_t* firsts;    // The node's first occurrence, or kNone for a gap.

  std::uint32_t* tile_starts;  // Each tile's first occurrence. The seeds' tiles come first.
  std::uint16_t* bounds;       // For each tile: where each bucket begins, and then where gaps do.
  std::uint32_t count;
};

// The search for first occurrences in one hop of one job.
struct FindTask {
  Buckets buckets;
  std::uint32_t first_tile;  // The hop's first tile. Earlier tiles only fill the tables.
  std::uint32_t tile_end;
  std::uint32_t buckets_a_block;
  std::uint32_t passes;       // A block splits its nodes among so many passes, so that they fit.
  std::uint32_t entered_end;  // Later occurrences are looked up but not entered, so may find kNone.
};

// How many tables it takes to hold `nodes`, or to keep the GPU busy with `occurrences`.
constexpr std::uint64_t tables_for(std::uint64_t nodes, std::uint64_t occurrences, bool trees) {
  constexpr std::uint64_t kEnoughBlocks = 256;
  // A disjoint job has few repeats and comes nearer to `nodes`, so its tables get more slack.
  const std::uint64_t room = table_slots(trees) * (trees ? 5 : 6) / 8;
  return std::max({divide_up(nodes, room),
                   std::min(occurrences / (kTileOccurrences / 2), kEnoughBlocks),
                   std::uint64_t{1}});
}

}  // namespace hopd::kernels
