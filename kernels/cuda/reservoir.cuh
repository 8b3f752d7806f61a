// Keeps the entries of a column with the lowest scores, ties by offset, and lists them in column
// order. Scores are computed again where needed, never stored, so a hub costs no scratch.
#pragma once

#include <cooperative_groups.h>
#include <cub/block/block_scan.cuh>

#include "kernels/cuda/common/launch.h"

namespace hopd::kernels {

struct Scored {
  std::uint64_t score;
  ColumnOffset offset;
};

// Lane i gets the i-th lowest entry. Only the results of the first `count` lanes are valid.
__device__ inline Scored warp_reservoir(const Draws& target, std::uint32_t count) {
  std::uint64_t bar = kHighestScore;
  const std::uint32_t lane = threadIdx.x % kWarpThreads;
  const ColumnOffset degree = target.column.degree;
  Scored held{bar, kNone};
  for (ColumnOffset base = 0; base < degree; base += kWarpThreads) {
    const std::uint64_t score = target.score(min(base + lane, degree - 1), bar);
    std::uint32_t waiting = __ballot_sync(kWholeWarp, base + lane < degree && score <= bar);
    if (waiting == 0) continue;
    do {
      const int from = __ffs(static_cast<int>(waiting)) - 1;
      waiting &= waiting - 1;
      const Scored entering{__shfl_sync(kWholeWarp, score, from), base + from};
      const Scored lower{__shfl_up_sync(kWholeWarp, held.score, 1),
                         __shfl_up_sync(kWholeWarp, held.offset, 1)};
      // Entries arrive in column order, so a tie stays behind the one already held.
      const bool moves = entering.score < held.score || held.offset == kNone;
      const std::uint32_t lower_moves = __ballot_sync(kWholeWarp, moves) << 1;
      if (moves) held = (lower_moves >> lane & 1) != 0 ? lower : entering;
    } while (waiting != 0);
    bar = __shfl_sync(kWholeWarp, held.score, static_cast<int>(count) - 1);
  }
  return held;
}

// One whole warp calls this. It needs 0 < count <= 32 and count <= degree.
__device__ inline void warp_lowest_scores(const Draws& target, std::uint32_t count,
                                          ColumnOffset* picks) {
  const std::uint32_t lane = threadIdx.x % kWarpThreads;
  const Scored held = warp_reservoir(target, count);
  std::uint32_t rank = 0;
  for (int other = 0; other < static_cast<int>(count); ++other) {
    rank += __shfl_sync(kWholeWarp, held.offset, other) < held.offset ? 1 : 0;
  }
  if (lane < count) picks[rank] = held.offset;
}

// A count over the blocks that share a target.
struct Tally {
  std::uint32_t before;  // The count in the blocks before this one.
  std::uint32_t total;
};

struct BlockTeam {
  __device__ static std::uint32_t rank() { return 0; }
  __device__ static std::uint32_t size() { return 1; }
  __device__ static Tally tally(std::uint32_t count) { return {0, count}; }
};

// All blocks of a cooperative launch.
struct GridTeam {
  std::uint32_t* histograms;

  __device__ static std::uint32_t rank() { return blockIdx.x; }
  __device__ static std::uint32_t size() { return gridDim.x; }

  // Sums `count` over the threads that have this threadIdx, one in each block.
  __device__ Tally tally(std::uint32_t count) const {
    histograms[rank() * kBlockThreads + threadIdx.x] = count;
    cooperative_groups::this_grid().sync();
    Tally sum{};
    for (std::uint32_t block = 0; block < size(); ++block) {
      if (block == rank()) sum.before = sum.total;
      sum.total += __ldcg(histograms + (block * kBlockThreads + threadIdx.x));
    }
    cooperative_groups::this_grid().sync();
    return sum;
  }
};

// Keeps every score whose top bits are below `prefix`, and the first `equals` that match it.
struct ScoreCut {
  std::uint64_t prefix;
  std::uint32_t shift;
  std::uint32_t equals;
  std::uint32_t lower_before;  // The entries below, and equal to, `prefix` in earlier slices.
  std::uint32_t equal_before;
};

// The highest score whose bits from `shift` up are `prefix`.
__device__ inline std::uint64_t highest_within(std::uint64_t prefix, std::uint32_t shift) {
  return shift == 64 ? kHighestScore : ((prefix + 1) << shift) - 1;
}

// The part of a column that one block of a team scores.
struct Slice {
  std::uint64_t begin;
  std::uint64_t end;
};

// Two 32-bit counts share each scanned word.
using PairScan = cub::BlockScan<std::uint64_t, kBlockThreads, cub::BLOCK_SCAN_WARP_SCANS>;

// Radix selection, a byte at a time from the top. It ends once a byte settles the cut.
template <class Team>
__device__ ScoreCut find_cut(Team team, const Draws& target, Slice slice, std::uint32_t count) {
  static_assert(kBlockThreads == 256, "one thread for each value of a byte");
  __shared__ std::uint32_t histogram[kBlockThreads];
  __shared__ PairScan::TempStorage scan;
  __shared__ ScoreCut next;
  __shared__ bool settled;

  ScoreCut cut{.prefix = 0, .shift = 64, .equals = count, .lower_before = 0, .equal_before = 0};
  do {
    cut.shift -= 8;
    histogram[threadIdx.x] = 0;
    __syncthreads();
    for (std::uint64_t at = slice.begin + threadIdx.x; at < slice.end; at += kBlockThreads) {
      const std::uint64_t top =
          target.score(static_cast<ColumnOffset>(at), highest_within(cut.prefix, cut.shift + 8)) >>
          cut.shift;
      if (top >> 8 == cut.prefix) atomicAdd(histogram + (top & 0xff), 1);
    }
    __syncthreads();
    const Tally mine = team.tally(histogram[threadIdx.x]);
    std::uint64_t lower = (std::uint64_t{mine.before} << 32) | mine.total;
    PairScan(scan).ExclusiveSum(lower, lower);
    const auto lower_total = static_cast<std::uint32_t>(lower);
    if (lower_total < cut.equals && cut.equals - lower_total <= mine.total) {
      next = {.prefix = (cut.prefix << 8) | threadIdx.x,
              .shift = cut.shift,
              .equals = cut.equals - lower_total,
              .lower_before = cut.lower_before + static_cast<std::uint32_t>(lower >> 32),
              .equal_before = mine.before};
      settled = next.equals == mine.total || cut.shift == 0;
    }
    __syncthreads();
    cut = next;
  } while (!settled);
  return cut;
}

// Whole blocks call this, for 0 < count <= degree. It calls keep(i, offset) for the i-th pick.
template <class Team, class Keep>
__device__ void team_lowest_scores(Team team, const Draws& target, std::uint32_t count, Keep keep) {
  __shared__ PairScan::TempStorage scan;
  const ColumnOffset degree = target.column.degree;
  const Slice slice{std::uint64_t{degree} * team.rank() / team.size(),
                    std::uint64_t{degree} * (team.rank() + 1) / team.size()};
  const ScoreCut cut = find_cut(team, target, slice, count);

  std::uint64_t seen = (std::uint64_t{cut.lower_before} << 32) | cut.equal_before;
  for (std::uint64_t base = slice.begin; base < slice.end; base += kBlockThreads) {
    const auto offset = static_cast<ColumnOffset>(base + threadIdx.x);
    const bool inside = base + threadIdx.x < slice.end;
    const std::uint64_t top =
        inside ? target.score(offset, highest_within(cut.prefix, cut.shift)) >> cut.shift : 0;
    const bool candidate = inside && top <= cut.prefix;
    if (__syncthreads_or(candidate ? 1 : 0) == 0) continue;
    const bool lower = top < cut.prefix;
    std::uint64_t before = candidate ? std::uint64_t{1} << (lower ? 32 : 0) : 0;
    std::uint64_t found = 0;
    PairScan(scan).ExclusiveSum(before, before, found);
    before += seen;
    seen += found;
    const auto equals = static_cast<std::uint32_t>(before);
    if (candidate && (lower || equals < cut.equals)) {
      keep(static_cast<std::uint32_t>(before >> 32) + min(equals, cut.equals), offset);
    }
  }
}

}  // namespace hopd::kernels
