// Numbers nodes by first occurrence, in one scan of each step's picks. A source's first pick adds a
// node. A repeat stores that pick's index with kIsRepeat, which `emit` resolves. The same scan
// ranks the picks that are not gaps. In an induced job, a source that is no seed is a gap too.
#include "kernels/cuda/common/chained_launch.cuh"
#include "kernels/cuda/common/launch.h"
#include "kernels/cuda/common/runtime.h"
#include "kernels/cuda/common/task_access.cuh"
#include "kernels/cuda/common/tile_scan.cuh"

namespace hopd::kernels {
namespace {

// Counts new nodes in the low 31 bits and edges in the next 31, which together fit a TileState.
using Counts = std::uint64_t;

// The scan's value at the start of the calling warp, and at the end of its block.
struct WarpStart {
  Counts before;
  Counts through_block;
};

// What the job's earlier steps in this hop have added. Waiting for them is safe, since their blocks
// started before this one. One whole warp must call this.
__device__ Counts sum_before_step(const StepTask& task) {
  Counts sum = 0;
  for (std::uint32_t i = threadIdx.x; i < task.earlier_steps; i += kWarpThreads) {
    sum += await_state(task.step_states[i]);
  }
  return task.earlier_steps == 0 ? 0 : sum_over_warp(sum);
}

// The last tile publishes the step's sum, plus `uncounted`: edges that the scan did not count.
__device__ WarpStart scan_warps(const StepTask& task, std::uint32_t tile_number, Counts warp_count,
                                bool is_last, Counts uncounted) {
  __shared__ Counts warp_counts[kTileThreads / kWarpThreads];
  __shared__ Counts before_tile;
  const std::uint32_t warp = threadIdx.x / kWarpThreads;
  if (threadIdx.x % kWarpThreads == 0) warp_counts[warp] = warp_count;
  __syncthreads();
  Counts before_warp = 0;
  Counts total = 0;
  for (std::uint32_t other = 0; other < kTileThreads / kWarpThreads; ++other) {
    if (other == warp) before_warp = total;
    total += warp_counts[other];
  }
  if (warp == 0) {
    if (threadIdx.x == 0) publish_tile_sum(task.merge_states, tile_number, total);
    Counts before = sum_before_tile(task.merge_states, tile_number, total);
    if (threadIdx.x == 0 && is_last) {
      publish_tile_sum(task.step_states, task.earlier_steps, before + total + uncounted);
    }
    before += sum_before_step(task);
    if (threadIdx.x == 0) before_tile = before;
  }
  __syncthreads();
  return {before_tile + before_warp, before_tile + total};
}

constexpr int kEdgeShift = 31;
__device__ Position nodes_in(Counts counts) { return static_cast<Position>(counts & kMaxJobSize); }
__device__ Position edges_in(Counts counts) { return static_cast<Position>(counts >> kEdgeShift); }

// Puts a tile's first occurrences back in the order of its picks, with kNone after the last.
__device__ void read_firsts(Buckets buckets, Range tile, std::uint32_t* firsts) {
  std::uint32_t first[kThreadOccurrences];
  std::int32_t way_back[kThreadOccurrences];
#pragma unroll
  for (std::uint32_t i = 0; i < kThreadOccurrences; ++i) {
    const std::uint32_t at = i * kTileThreads + threadIdx.x;
    first[i] = at < tile.count ? __ldg(buckets.firsts + tile.begin + at) : kNone;
    way_back[i] = at < tile.count ? __ldg(buckets.ways_back + tile.begin + at) : 0;
  }
  __syncwarp();  // Without this the compiler waits for each read before it starts the next.
#pragma unroll
  for (std::uint32_t i = 0; i < kThreadOccurrences; ++i) {
    firsts[i * kTileThreads + threadIdx.x + way_back[i]] = first[i];
  }
}

template <bool kPlain>
__global__ void __launch_bounds__(kTileThreads, 2)
    merge(const StepTask* __restrict__ tasks, bool in_turns) {
  await_earlier_kernel();
  const StepTask& task = tasks[in_turns ? task_in_turns() : blockIdx.y];
  const std::uint32_t tile_number = in_turns ? tile_in_turns() : blockIdx.x;
  JobTask job = task.job;
  if constexpr (kPlain) as_plain(job);
  const Progress before = start_of_hop(task);
  Progress& after = wanted_by(task);
  const Position picks = picks_of(task);
  const std::uint32_t last_tile = tiles_of({picks}) - 1;
  if (tile_number > last_tile) return;

  __shared__ std::uint32_t firsts[kTileOccurrences];
  const Range tile = tile_of_picks(task, tile_number);
  const bool has_gaps = job.kept != nullptr;
  const std::uint32_t lane = threadIdx.x % kWarpThreads;
  // A warp takes consecutive picks, 32 at a time, so that ballots rank them in order.
  const auto place_at = [&](std::uint32_t i) {
    return (threadIdx.x - lane) * kThreadOccurrences + i * kWarpThreads + lane;
  };
  const auto pick_at = [&](std::uint32_t i) { return tile.begin + place_at(i); };
  NodeId sources[kThreadOccurrences];
  Position trees[kThreadOccurrences];  // First the picks' targets, then the targets' trees.
#pragma unroll
  for (std::uint32_t i = 0; i < kThreadOccurrences; ++i) {
    if (place_at(i) >= tile.count) continue;
    sources[i] = job.sources[pick_at(i)];
    if (job.trees != nullptr) trees[i] = job.targets[pick_at(i)];
  }
  if (task.keeps_repeats) {
#pragma unroll
    for (std::uint32_t i = 0; i < kThreadOccurrences; ++i) {
      const bool is_edge = place_at(i) < tile.count && sources[i] != kNone;
      firsts[place_at(i)] = is_edge ? job.num_seeds + pick_at(i) : kNone;
    }
  } else {
    read_firsts(job.buckets, {job.num_seeds + tile.begin, tile.count}, firsts);
  }
#pragma unroll
  for (std::uint32_t i = 0; i < kThreadOccurrences; ++i) {
    if (place_at(i) < tile.count && job.trees != nullptr) trees[i] = job.trees[trees[i]];
  }
  __syncthreads();
  const auto is_new = [&](std::uint32_t i) {
    return firsts[place_at(i)] == job.num_seeds + pick_at(i);
  };
  // Counts the new nodes, and the edges if there are gaps, among the lanes in the mask `lanes`.
  const auto count = [&](std::uint32_t i, std::uint32_t lanes) {
    const Counts nodes = __popc(__ballot_sync(kWholeWarp, is_new(i)) & lanes);
    if (!has_gaps) return nodes;
    const Counts edges = __popc(__ballot_sync(kWholeWarp, firsts[place_at(i)] != kNone) & lanes);
    return nodes | (edges << kEdgeShift);
  };
  Counts warp_count = 0;
#pragma unroll
  for (std::uint32_t i = 0; i < kThreadOccurrences; ++i) warp_count += count(i, kWholeWarp);

  const Counts uncounted = has_gaps ? 0 : Counts{picks} << kEdgeShift;
  const WarpStart start =
      scan_warps(task, tile_number, warp_count, tile_number == last_tile, uncounted);
  Counts next = start.before;
#pragma unroll
  for (std::uint32_t i = 0; i < kThreadOccurrences; ++i) {
    const Counts rank = next + count(i, (1U << lane) - 1);
    next += count(i, kWholeWarp);
    const std::uint32_t first = firsts[place_at(i)];
    if (first == kNone) continue;
    if (has_gaps) job.kept[before.edge_end + edges_in(rank)] = pick_at(i);
    std::uint32_t entry = first < job.num_seeds ? first : kIsRepeat | (first - job.num_seeds);
    if (is_new(i)) {
      entry = before.node_end + nodes_in(rank);
      job.nodes[entry] = sources[i];
      if (job.trees != nullptr) job.trees[entry] = trees[i];
    }
    job.sources[pick_at(i)] = entry;
  }

  if (tile_number == last_tile && threadIdx.x == 0) {
    after.node_end = before.node_end + nodes_in(start.through_block);
    after.edge_end = before.edge_end + edges_in(start.through_block + uncounted);
    after.pick_end = tile.begin + tile.count;
  }
}

}  // namespace

void launch_merge(const HopLaunch& hop, cudaStream_t stream) {
  if (hop.expand.tasks.empty()) return;
  const auto kernel = hop.expand.plain ? merge<true> : merge<false>;
  const auto steps = hop.expand.tasks;
  // A step waits for all tiles of its job's earlier steps, so interleaving needs one step a job.
  const bool in_turns = steps.size() == hop.jobs;
  const dim3 grid =
      in_turns ? grid_in_turns(hop.pick_tiles, steps.size()) : grid_for(hop.pick_tiles, steps);
  launch_chained(kernel, grid, kTileThreads, stream, steps.data(), in_turns);
  check_cuda(cudaGetLastError(), "numbering new nodes");
}

}  // namespace hopd::kernels
