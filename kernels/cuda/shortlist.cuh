// Finds the lowest scores of a tile's targets. Reservoir inserts are slow, so this lists the
// entries under a likely bound and ranks each list, with reservoir.cuh as the exact fallback.
// Columns differ a thousandfold in length, so groups of lanes share them out in equal chunks.
#pragma once

#include "kernels/cuda/reservoir.cuh"

namespace hopd::kernels {

inline constexpr std::uint32_t kGroupLanes = 8;
inline constexpr std::uint32_t kBlockGroups = kBlockThreads / kGroupLanes;
inline constexpr std::uint32_t kChunkEntries = 8 * kGroupLanes;

struct ScoredTarget {
  RandomKey key;
  Column column;      // Empty for a target that is not scored here.
  std::uint32_t bar;  // The high word of the highest score to list.
};

struct Shortlists {
  ScoredTarget targets[kScoredTileTargets];
  std::uint32_t first_chunk[kScoredTileTargets];
  std::uint32_t listed[kScoredTileTargets];
  std::uint64_t slots[kShortlistSlots];  // An entry's offset, later ORed with its score.
  std::uint32_t chunks;
};

__device__ inline std::uint32_t high_word(std::uint64_t score) { return score >> 32; }

template <Strategy kStrategy>
__device__ void list_likely(const CscView& graph, std::uint32_t room, Shortlists& lists) {
  const std::uint32_t group = threadIdx.x / kGroupLanes;
  std::uint32_t chunk = lists.chunks * group / kBlockGroups;
  const std::uint32_t end = lists.chunks * (group + 1) / kBlockGroups;
  std::uint32_t number = last_where(kScoredTileTargets,
                                    [&](std::uint32_t i) { return lists.first_chunk[i] <= chunk; });
  ScoredTarget target = lists.targets[number];
  for (ColumnOffset at = (chunk - lists.first_chunk[number]) * kChunkEntries; chunk < end;
       ++chunk, at += kChunkEntries) {
    while (at >= target.column.degree) {
      target = lists.targets[++number];
      at = 0;
    }
    const Draws draws{graph, kStrategy, target.key, target.column};
    const ColumnOffset first = at + threadIdx.x % kGroupLanes;
    std::uint32_t likely = 0;
#pragma unroll
    for (std::uint32_t i = 0; i < kChunkEntries / kGroupLanes; ++i) {
      const ColumnOffset offset = first + i * kGroupLanes;
      // Only reads of the graph are clamped, since evenly spaced offsets are cheaper to hash.
      const ColumnOffset readable = min(offset, target.column.degree - 1);
      const std::uint64_t bits = draws.bits_of(kStrategy == Strategy::labor ? readable : offset);
      if (high_word(draws.rough_score(bits, readable)) <= target.bar &&
          offset < target.column.degree) {
        likely |= 1U << i;
      }
    }
    for (; likely != 0; likely &= likely - 1) {
      const std::uint32_t slot = atomicAdd(lists.listed + number, 1);
      if (slot < room)
        lists.slots[number * room + slot] =
            first + (__ffs(static_cast<int>(likely)) - 1) * kGroupLanes;
    }
  }
}

// One group of lanes picks the `count` <= `listed` lowest entries of a list. Returns false if an
// entry that was never listed might be lower.
__device__ inline bool rank_list(const Draws& draws, std::uint32_t bar, std::uint64_t* slots,
                                 std::uint32_t listed, std::uint32_t count, ColumnOffset* picks) {
  const std::uint32_t lane = threadIdx.x % kGroupLanes;
  const std::uint32_t group = ((1U << kGroupLanes) - 1) << (threadIdx.x % kWarpThreads - lane);
  for (std::uint32_t i = lane; i < listed; i += kGroupLanes)
    slots[i] |= draws.score(static_cast<ColumnOffset>(slots[i]));
  __syncwarp(group);
  bool settled = true;
  for (std::uint32_t i = lane; i < listed; i += kGroupLanes) {
    const std::uint64_t mine = slots[i];
    std::uint32_t rank = 0;
#pragma unroll 4
    for (std::uint32_t other = 0; other < listed; ++other) rank += slots[other] < mine ? 1 : 0;
    if (rank >= count) continue;
    picks[rank] = static_cast<ColumnOffset>(mine & ~kScoreMask);
    settled &= high_word(mine) <= bar;
  }
  __syncwarp(group);
  for (std::uint32_t i = lane; i < count; i += kGroupLanes) {
    std::uint32_t place = 0;
    for (std::uint32_t other = 0; other < count; ++other) place += picks[other] < picks[i] ? 1 : 0;
    slots[place] = picks[i];
  }
  __syncwarp(group);
  for (std::uint32_t i = lane; i < count; i += kGroupLanes)
    picks[i] = static_cast<ColumnOffset>(slots[i]);
  return __all_sync(group, settled) != 0;
}

// The whole block calls this. Thread i passes target i, or an empty column, and that target's picks
// start at picks[i * count].
__device__ inline void pick_by_shortlists(const Draws& own, std::uint32_t count,
                                          ColumnOffset* picks) {
  using ChunkScan = cub::BlockScan<std::uint32_t, kBlockThreads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ Shortlists lists;
  __shared__ ChunkScan::TempStorage scan;
  const ColumnOffset degree = own.column.degree;
  std::uint32_t first_chunk = 0;
  std::uint32_t chunks = 0;
  ChunkScan(scan).ExclusiveSum(divide_up(degree, kChunkEntries), first_chunk, chunks);
  if (threadIdx.x < kScoredTileTargets) {
    lists.targets[threadIdx.x] = {own.key, own.column,
                                  degree > 0 ? high_word(own.likely_score_bound(count)) : 0};
    lists.first_chunk[threadIdx.x] = first_chunk;
    lists.listed[threadIdx.x] = 0;
  }
  if (threadIdx.x == 0) lists.chunks = chunks;
  __syncthreads();

  const std::uint32_t room = shortlist_room(count);
  if (own.strategy == Strategy::weighted) {
    list_likely<Strategy::weighted>(own.graph, room, lists);
  } else if (own.strategy == Strategy::labor) {
    list_likely<Strategy::labor>(own.graph, room, lists);
  } else {
    list_likely<Strategy::reservoir>(own.graph, room, lists);
  }
  __syncthreads();

  const auto draws_at = [&](const ScoredTarget& target) {
    return Draws{own.graph, own.strategy, target.key, target.column};
  };
  // A warp's groups take neighbouring targets. The warp redoes any that fails with a reservoir.
  const std::uint32_t group_in_warp = threadIdx.x % kWarpThreads / kGroupLanes;
  for (std::uint32_t number = threadIdx.x / kGroupLanes; number < kScoredTileTargets;
       number += kBlockGroups) {
    const ScoredTarget target = lists.targets[number];
    const std::uint32_t listed = lists.listed[number];
    const bool done = target.column.degree == 0 ||
                      (listed >= count && listed <= room &&
                       rank_list(draws_at(target), target.bar, lists.slots + number * room, listed,
                                 count, picks + number * count));
    __syncwarp();
    for (std::uint32_t failed = __ballot_sync(kWholeWarp, !done && threadIdx.x % kGroupLanes == 0);
         failed != 0; failed &= failed - 1) {
      const std::uint32_t other =
          number - group_in_warp + (__ffs(static_cast<int>(failed)) - 1) / kGroupLanes;
      warp_lowest_scores(draws_at(lists.targets[other]), count, picks + other * count);
    }
  }
}

}  // namespace hopd::kernels
