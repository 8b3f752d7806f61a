// One pass over each step's picks. One whose source first occurs there adds a node, numbered by a
// scan; any other links to the one that did, and `emit` follows the link. The same scan numbers the
// picks that are edges, and not gaps. For an induced job, a source that is no seed is a gap too.
#include "kernels/cuda/launch.h"
#include "kernels/cuda/runtime.h"
#include "kernels/cuda/task_access.cuh"
#include "kernels/cuda/tile_scan.cuh"

namespace hopd::kernels {
namespace {

// New nodes in the low 31 bits and edges in the next, which together fit a tile's state.
using Counts = std::uint64_t;

// Where the block's share of the scan begins for the calling warp, and the sum through the block.
struct WarpStart {
  Counts before;
  Counts through_block;
};

// What the earlier steps of the hop have added. Their blocks started before this one, as earlier
// tiles do. One whole warp must call it.
__device__ Counts sum_before_step(const StepTask& task) {
  Counts sum = 0;
  for (std::uint32_t i = threadIdx.x; i < task.earlier_steps; i += kWarpThreads) {
    sum += await_state(task.step_states[i]);
  }
  return task.earlier_steps == 0 ? 0 : sum_over_warp(sum);
}

// `uncounted` is for the last tile, which adds it to the step's sum and tells the later steps.
__device__ WarpStart scan_warps(const StepTask& task, Counts warp_count, bool is_last,
                                Counts uncounted) {
  __shared__ Counts warp_counts[kBlockWarps];
  __shared__ Counts before_tile;
  const std::uint32_t warp = threadIdx.x / kWarpThreads;
  if (threadIdx.x % kWarpThreads == 0) warp_counts[warp] = warp_count;
  __syncthreads();
  Counts before_warp = 0;
  Counts total = 0;
  for (std::uint32_t other = 0; other < kBlockWarps; ++other) {
    if (other == warp) before_warp = total;
    total += warp_counts[other];
  }
  if (warp == 0) {
    if (threadIdx.x == 0) publish_tile_sum(task.merge_states, blockIdx.x, total);
    Counts before = sum_before_tile(task.merge_states, blockIdx.x, total);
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

template <bool kPlain>
__global__ void __launch_bounds__(kBlockThreads) merge(const StepTask* __restrict__ tasks) {
  const StepTask& task = tasks[blockIdx.y];
  JobTask job = task.job;
  if constexpr (kPlain) as_plain(job);
  const Progress before = start_of_hop(task);
  Progress& after = wanted_by(task);
  const Progress wanted{0, 0, after.edges_wanted, after.scores_wanted};
  const auto picks = static_cast<Position>(task.capacity.holds(wanted) ? wanted.edges_wanted : 0);
  // Block 0 runs even with no picks, to carry the totals forward.
  const std::uint32_t last_tile = picks == 0 ? 0 : (picks - 1) / kMergeTileEdges;
  if (blockIdx.x > last_tile) return;

  const bool has_gaps = job.kept != nullptr;
  const std::uint32_t lane = threadIdx.x % kWarpThreads;
  const Position pick_end = first_edge_of(task) + picks;
  // A warp takes consecutive picks, 32 at a time, so that ballots rank them in order.
  const Position first_pick = first_edge_of(task) + blockIdx.x * kMergeTileEdges +
                              (threadIdx.x - lane) * kMergeEdgesPerThread + lane;
  const auto pick_at = [&](std::uint32_t i) { return first_pick + i * kWarpThreads; };

  FirstOccurrence firsts[kMergeEdgesPerThread];
#pragma unroll
  for (std::uint32_t i = 0; i < kMergeEdgesPerThread; ++i) {
    firsts[i] = {pick_at(i) < pick_end ? job.links[pick_at(i)] : kNone, kNone, kNone};
  }
  // A graph without nodes has no table.
  if (picks > 0) read_slots(job.table, firsts);
  const auto is_new = [&](std::uint32_t i) {
    return firsts[i].occurrence == job.num_seeds + pick_at(i);
  };
  // Among the lanes in `lanes`.
  const auto count = [&](std::uint32_t i, std::uint32_t lanes) {
    const Counts nodes = __popc(__ballot_sync(kWholeWarp, is_new(i)) & lanes);
    if (!has_gaps) return nodes;
    const Counts edges = __popc(__ballot_sync(kWholeWarp, firsts[i].occurrence != kNone) & lanes);
    return nodes | (edges << kEdgeShift);
  };
  Counts warp_count = 0;
#pragma unroll
  for (std::uint32_t i = 0; i < kMergeEdgesPerThread; ++i) warp_count += count(i, kWholeWarp);

  const Counts uncounted = has_gaps ? 0 : Counts{picks} << kEdgeShift;
  const WarpStart start = scan_warps(task, warp_count, blockIdx.x == last_tile, uncounted);
  Counts next = start.before;
#pragma unroll
  for (std::uint32_t i = 0; i < kMergeEdgesPerThread; ++i) {
    const Counts rank = next + count(i, (1U << lane) - 1);
    next += count(i, kWholeWarp);
    const std::uint32_t first = firsts[i].occurrence;
    if (first == kNone) continue;
    if (has_gaps) job.kept[before.edge_end + edges_in(rank)] = pick_at(i);
    std::uint32_t link = first < job.num_seeds ? first : kFollowLink | (first - job.num_seeds);
    if (is_new(i)) {
      link = before.node_end + nodes_in(rank);
      job.nodes[link] = firsts[i].node - task.first_source;
      if (job.trees != nullptr) job.trees[link] = firsts[i].tree;
    }
    job.links[pick_at(i)] = link;
  }

  if (blockIdx.x == last_tile && threadIdx.x == 0) {
    after.node_end = before.node_end + nodes_in(start.through_block);
    after.edge_end = before.edge_end + edges_in(start.through_block + uncounted);
    after.pick_end = pick_end;
  }
}

}  // namespace

void launch_merge(const HopLaunch& hop, cudaStream_t stream) {
  if (hop.expand.tasks.empty()) return;
  const auto kernel = hop.expand.plain ? merge<true> : merge<false>;
  kernel<<<grid_for(hop.merge_tiles, hop.expand.tasks), kBlockThreads, 0, stream>>>(
      hop.expand.tasks.data());
  check_cuda(cudaGetLastError(), "numbering new nodes");
}

}  // namespace hopd::kernels
