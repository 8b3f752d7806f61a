// Deals a step's targets to the ranks that hold them. Every rank knows every degree, so `route` can
// already give each target its place among the sample's edges, and among those that its rank will
// send back. The order within a buffer depends on timing, but no result does.
#include <cub/block/block_scan.cuh>

#include "kernels/cuda/common/launch.h"
#include "kernels/cuda/common/runtime.h"
#include "kernels/cuda/common/task_access.cuh"
#include "kernels/cuda/common/tile_scan.cuh"

namespace hopd::kernels {
namespace {

// A Demand as one word, so that one atomic reserves the places of a target and its edges. The count
// of edges can carry into that of targets only in a step that overflows.
using DemandWord = unsigned long long;
static_assert(sizeof(DemandWord) == sizeof(Demand));

using CountScan = cub::BlockScan<std::uint64_t, kBlockThreads, cub::BLOCK_SCAN_WARP_SCANS>;

__global__ void __launch_bounds__(kBlockThreads) route(const RouteTask* __restrict__ tasks) {
  __shared__ CountScan::TempStorage scan;
  __shared__ DemandWord tally[kMaxRanks];
  __shared__ std::uint64_t edges_before;
  const RouteTask& task = tasks[blockIdx.y];
  const StepTask& step = *task.step;
  const Range frontier = targets_of(step);
  const Position first_target = blockIdx.x * kBlockThreads;
  if (first_target >= frontier.count) return;
  if (threadIdx.x < kMaxRanks) tally[threadIdx.x] = 0;
  __syncthreads();

  const Position target = first_target + threadIdx.x;
  const NodeId node = target < frontier.count ? step.job.nodes[frontier.begin + target] : kNone;
  const ColumnOffset degree = node != kNone ? task.part.degree(node) : 0;
  const PickPlan plan = plan_column(step.rule, degree);
  const std::uint32_t rank = plan.count > 0 ? task.part.rank_to_ask(node) : kNone;
  DemandWord place = rank != kNone ? atomicAdd(tally + rank, DemandWord{1} << 32 | plan.count) : 0;

  std::uint64_t before = 0;
  std::uint64_t scores = 0;
  std::uint64_t edges = 0;
  CountScan(scan).ExclusiveSum(std::uint64_t{scores_for(plan, degree)}, before, scores);
  __syncthreads();
  CountScan(scan).ExclusiveSum(std::uint64_t{plan.count}, before, edges);
  edges = min(edges, kMaxJobSize + 1);  // The sum over tiles must not wrap.

  if (threadIdx.x < task.part.ranks && tally[threadIdx.x] != 0) {
    auto* const total = reinterpret_cast<DemandWord*>(task.tally + threadIdx.x);
    tally[threadIdx.x] = atomicAdd(total, tally[threadIdx.x]);
  }
  if (threadIdx.x < kWarpThreads) {
    if (threadIdx.x == 0) publish_tile_sum(task.states, blockIdx.x, edges);
    const std::uint64_t sum = sum_before_tile(task.states, blockIdx.x, edges);
    if (threadIdx.x == 0) {
      edges_before = sum;
      if (scores > 0) add_scores(step, scores);
      if (frontier.count - first_target <= kBlockThreads)
        wanted_by(step).edges_wanted = sum + edges;
    }
  }
  __syncthreads();

  if (target >= frontier.count) return;
  if (rank != kNone) place += tally[rank];
  task.first_edges[target] = static_cast<Position>(edges_before + before);
  task.routes[target] = {rank, static_cast<Position>(place >> 32), static_cast<Position>(place)};
}

// Copies each step's demands to pinned host memory. A step that overflows demands nothing.
__global__ void report_demands(const RouteTask* tasks) {
  const RouteTask& task = tasks[blockIdx.y];
  if (threadIdx.x >= task.part.ranks) return;
  const bool fits = task.step->capacity.holds(wanted_by(*task.step));
  task.demands[threadIdx.x] = fits ? task.tally[threadIdx.x] : Demand{};
}

__global__ void __launch_bounds__(kBlockThreads) pack(const RouteTask* __restrict__ tasks) {
  const RouteTask& task = tasks[blockIdx.y];
  const StepTask& step = *task.step;
  const Range frontier = targets_of(step);
  const Position target = blockIdx.x * kBlockThreads + threadIdx.x;
  if (target >= frontier.count || !step.capacity.holds(wanted_by(step))) return;
  const Route route = task.routes[target];
  if (route.rank == kNone) return;
  const Position position = frontier.begin + target;
  const ExchangeBuffer buffer = task.buffers[route.rank];
  buffer.targets[route.target] = {step.job.nodes[position], position};
  if (buffer.limits != nullptr) {
    buffer.limits[route.target] = step.job.limits[step.job.trees[position]];
  }
}

}  // namespace

void launch_route(const RouteLaunch& hop, cudaStream_t stream) {
  if (hop.tasks.empty()) return;
  route<<<grid_for(hop.target_tiles, hop.tasks), kBlockThreads, 0, stream>>>(hop.tasks.data());
  report_demands<<<grid_for(1, hop.tasks), kMaxRanks, 0, stream>>>(hop.tasks.data());
  check_cuda(cudaGetLastError(), "routing a frontier");
}

void launch_pack(const RouteLaunch& hop, cudaStream_t stream) {
  if (hop.tasks.empty()) return;
  pack<<<grid_for(hop.target_tiles, hop.tasks), kBlockThreads, 0, stream>>>(hop.tasks.data());
  check_cuda(cudaGetLastError(), "packing targets");
}

}  // namespace hopd::kernels
