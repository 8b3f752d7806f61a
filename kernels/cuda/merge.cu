// One pass over a hop's edges. An edge whose source first occurs there adds a node, numbered by a
// scan; any other links to the edge that did, and `emit` follows the link. An induced job adds no
// nodes, and the same scan numbers the edges that it keeps.
#include "kernels/cuda/launch.h"
#include "kernels/cuda/node_table.cuh"
#include "kernels/cuda/runtime.h"
#include "kernels/cuda/tile_scan.cuh"

namespace hopd::kernels {
namespace {

// Where the block's share of the scan begins for the calling warp, and the sum through the block.
struct WarpStart {
  Position before;
  Position through_block;
};

__device__ WarpStart scan_warps(TileState* states, std::uint32_t warp_count) {
  __shared__ std::uint32_t warp_counts[kBlockWarps];
  __shared__ Position before_tile;
  const std::uint32_t warp = threadIdx.x / kWarpThreads;
  if (threadIdx.x % kWarpThreads == 0) warp_counts[warp] = warp_count;
  __syncthreads();
  std::uint32_t before_warp = 0;
  std::uint32_t total = 0;
  for (std::uint32_t other = 0; other < kBlockWarps; ++other) {
    if (other == warp) before_warp = total;
    total += warp_counts[other];
  }
  if (warp == 0) {
    if (threadIdx.x == 0) publish_tile_sum(states, blockIdx.x, total);
    const std::uint64_t before = sum_before_tile(states, blockIdx.x, total);
    if (threadIdx.x == 0) before_tile = static_cast<Position>(before);
  }
  __syncthreads();
  return {before_tile + before_warp, before_tile + total};
}

__global__ void __launch_bounds__(kBlockThreads) merge(const HopTask* __restrict__ tasks) {
  const HopTask& task = tasks[blockIdx.y];
  const JobTask job = task.job;
  const Progress before = job.progress[task.hop];
  Progress& after = job.progress[task.hop + 1];
  const Progress wanted{0, 0, after.edges_wanted, after.scores_wanted};
  const auto edges = static_cast<Position>(task.capacity.holds(wanted) ? wanted.edges_wanted : 0);
  // Block 0 runs even with no edges, to carry the totals forward.
  const std::uint32_t last_tile = edges == 0 ? 0 : (edges - 1) / kMergeTileEdges;
  if (blockIdx.x > last_tile) return;

  const bool induced = job.kept != nullptr;
  const std::uint32_t lane = threadIdx.x % kWarpThreads;
  const Position edge_end = before.edge_end + edges;
  // A warp takes consecutive edges, 32 at a time, so that ballots rank them in order.
  const Position first_edge = before.edge_end + blockIdx.x * kMergeTileEdges +
                              (threadIdx.x - lane) * kMergeEdgesPerThread + lane;
  const auto edge_at = [&](std::uint32_t i) { return first_edge + i * kWarpThreads; };

  FirstOccurrence firsts[kMergeEdgesPerThread];
#pragma unroll
  for (std::uint32_t i = 0; i < kMergeEdgesPerThread; ++i) {
    firsts[i].node = edge_at(i) < edge_end ? job.links[edge_at(i)] : kNone;
  }
#pragma unroll
  for (std::uint32_t i = 0; i < kMergeEdgesPerThread; ++i) {
    firsts[i] = edge_at(i) < edge_end ? read_slot(job.table, firsts[i].node)
                                      : FirstOccurrence{kNone, kNone};
  }
  const auto is_counted = [&](std::uint32_t i) {
    return induced ? firsts[i].occurrence != kNone
                   : firsts[i].occurrence == job.num_seeds + edge_at(i);
  };
  std::uint32_t warp_count = 0;
#pragma unroll
  for (std::uint32_t i = 0; i < kMergeEdgesPerThread; ++i) {
    warp_count += __popc(__ballot_sync(kWholeWarp, is_counted(i)));
  }

  const WarpStart start = scan_warps(task.merge_states, warp_count);
  Position next = start.before;
#pragma unroll
  for (std::uint32_t i = 0; i < kMergeEdgesPerThread; ++i) {
    const std::uint32_t counted = __ballot_sync(kWholeWarp, is_counted(i));
    const Position rank = next + __popc(counted & ((1U << lane) - 1));
    next += __popc(counted);
    if (edge_at(i) >= edge_end) continue;
    const std::uint32_t first = firsts[i].occurrence;
    std::uint32_t link = first < job.num_seeds ? first : kFollowLink | (first - job.num_seeds);
    if (is_counted(i) && induced) {
      job.kept[rank] = edge_at(i);
    } else if (is_counted(i)) {
      link = before.node_end + rank;
      job.nodes[link] = firsts[i].node;
    }
    job.links[edge_at(i)] = link;
  }

  if (blockIdx.x == last_tile && threadIdx.x == 0) {
    after.node_end = before.node_end + (induced ? 0 : start.through_block);
    after.edge_end = induced ? start.through_block : edge_end;
  }
}

}  // namespace

void launch_merge(const HopLaunch& hop, cudaStream_t stream) {
  merge<<<grid_for(hop.merge_tiles, hop.expand.tasks), kBlockThreads, 0, stream>>>(
      hop.expand.tasks.data());
  check_cuda(cudaGetLastError(), "numbering new nodes");
}

}  // namespace hopd::kernels
