// A prefix sum across the blocks of one kernel, by decoupled look-back (Merrill and Garland, 2016).
// CUB's device scan needs its length on the host and a launch for each job; this needs neither.
// Like CUB's, it relies on blocks starting in the order of their index.
#pragma once

#include <cuda/atomic>

#include "kernels/cuda/common/tasks.h"

namespace hopd::kernels {

// A tile's state is a sum below 2^62: its own, or with kInclusive that of all tiles up to it.
inline constexpr TileState kPending = ~TileState{0};
inline constexpr TileState kInclusive = TileState{1} << 62;

// Relaxed order suffices throughout, since a state publishes no other memory.
using TileStateRef = cuda::atomic_ref<TileState, cuda::thread_scope_device>;

// A grid that interleaves the tasks, so few tiles of one task run at once and look-backs are short.
inline dim3 grid_in_turns(std::uint32_t tiles, std::size_t tasks) {
  constexpr std::uint32_t kMostGridY = 65'535;
  return {static_cast<unsigned>(tasks), std::min(tiles, kMostGridY), divide_up(tiles, kMostGridY)};
}

__device__ inline std::uint32_t task_in_turns() { return blockIdx.x; }
__device__ inline std::uint32_t tile_in_turns() { return blockIdx.z * gridDim.y + blockIdx.y; }

// One thread calls this, as early as it can, so that later tiles need not wait.
__device__ inline void publish_tile_sum(TileState* states, std::uint32_t tile, std::uint64_t sum) {
  TileStateRef(states[tile]).store(sum, cuda::memory_order_relaxed);
}

__device__ inline TileState await_state(TileState& shared) {
  TileState state = kPending;
  while (state == kPending) state = TileStateRef(shared).load(cuda::memory_order_relaxed);
  return state;
}

__device__ inline std::uint64_t sum_over_warp(std::uint64_t sum) {
  for (int step = kWarpThreads / 2; step > 0; step /= 2)
    sum += __shfl_xor_sync(kWholeWarp, sum, step);
  return sum;
}

// The sum of all earlier tiles. Every lane of the warp that published `own_sum` must call it.
__device__ inline std::uint64_t sum_before_tile(TileState* states, std::uint32_t tile,
                                                std::uint64_t own_sum) {
  const std::uint32_t lane = threadIdx.x % kWarpThreads;
  std::uint64_t before = 0;
  for (std::uint32_t end = tile;; end -= kWarpThreads) {
    const TileState state = lane < end ? await_state(states[end - 1 - lane]) : kInclusive;
    const std::uint32_t inclusive = __ballot_sync(kWholeWarp, (state & kInclusive) != 0);
    const bool behind_inclusive = (inclusive & ((1U << lane) - 1)) != 0;
    before += sum_over_warp(behind_inclusive ? 0 : state & ~kInclusive);
    if (inclusive != 0) break;
  }
  if (lane == 0) publish_tile_sum(states, tile, kInclusive | (before + own_sum));
  return before;
}

}  // namespace hopd::kernels
