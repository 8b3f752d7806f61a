// One pass over each step's frontier counts, scans, draws and reads the sources. A block takes a
// tile of targets. It draws with a thread to a target (or see shortlist.cuh), then reads with a
// thread to an edge, so its writes are coalesced. The scan puts picks in target order whatever the
// timing. Targets too large for a tile get their places here, and their picks in expand_wide.cu.
#include <cub/block/block_scan.cuh>

#include "kernels/cuda/common/chained_launch.cuh"
#include "kernels/cuda/common/launch.h"
#include "kernels/cuda/common/occupancy.cuh"
#include "kernels/cuda/common/runtime.h"
#include "kernels/cuda/common/task_access.cuh"
#include "kernels/cuda/common/tile_scan.cuh"
#include "kernels/cuda/shortlist.cuh"

namespace hopd::kernels {
namespace {

constexpr std::uint32_t kReadsInFlight = 3;

// One scan counts a tile's picks in the high bits, and those that the block reads in the low.
constexpr int kOwnBits = 23;
constexpr std::uint64_t kOwnMask = (std::uint64_t{1} << kOwnBits) - 1;

using CountScan = cub::BlockScan<std::uint64_t, kBlockThreads, cub::BLOCK_SCAN_WARP_SCANS>;

struct Tile {
  CountScan::TempStorage scan;
  EdgeOffset column_begin[kBlockThreads];
  ColumnOffset degree[kBlockThreads];
  std::uint32_t change[kBlockThreads];     // Only with an overlay.
  std::uint32_t own_begin[kBlockThreads];  // Counts only the edges that this block reads.
  Position edge_begin[kBlockThreads];      // Counts the wide targets' edges and the gaps too.
  ColumnOffset picks[kStagedPicks];        // `fanout` for each target.
  std::uint64_t edges_before;
  bool may_score;

  // The target of this block's edge `own`. Taking the last match skips targets without edges.
  __device__ std::uint32_t target_of(std::uint32_t own) const {
    std::uint32_t target = 0;
#pragma unroll
    for (std::uint32_t step = kBlockThreads / 2; step > 0; step /= 2) {
      if (own_begin[target + step] <= own) target += step;
    }
    return target;
  }
};

// Counts the tile's scores against the step's capacity. Which tiles are refused depends on timing,
// but any refusal means that the step overflows, and then nothing that it drew is used.
template <class Task>
__device__ void ask_to_score(const Task& task, Tile& tile, std::uint64_t target_scores) {
  std::uint64_t scores = 0;
  __syncthreads();  // The scan's storage is used again.
  CountScan(tile.scan).ExclusiveSum(target_scores, target_scores, scores);
  if (threadIdx.x == 0) tile.may_score = add_scores(task, scores) <= task.capacity.scores;
  __syncthreads();
}

__device__ void hand_over(WideTargets wide, Scope scope, WideTarget target) {
  const std::uint32_t taken = atomicAdd(wide.counts + (scope == Scope::grid ? 1 : 0), 1);
  wide.targets[scope == Scope::grid ? wide.capacity - 1 - taken : taken] = target;
}

template <class Task>
__device__ void read_edges(const Task& task, const Tile& tile, Position first_target,
                           Position first_edge, std::uint32_t own_edges) {
  for (std::uint32_t base = threadIdx.x; base < own_edges; base += kReadsInFlight * kBlockThreads) {
    PickedEdge picked[kReadsInFlight];
#pragma unroll
    for (std::uint32_t i = 0; i < kReadsInFlight; ++i) {
      const std::uint32_t own = base + i * kBlockThreads;
      if (own >= own_edges) break;
      const std::uint32_t target = tile.target_of(own);
      const std::uint32_t draw = own - tile.own_begin[target];
      const Column column{tile.column_begin[target], tile.degree[target],
                          task.graph.overlay.is_present ? tile.change[target] : 0};
      const PickPlan plan = plan_column(task.rule, column.degree);
      const ColumnOffset offset =
          is_independent(plan.method)
              ? draws_of(task, first_target + target, column).pick_independent(plan, draw)
              : tile.picks[target * plan.count + draw];
      picked[i] = read_edge(task, first_edge + tile.edge_begin[target] + draw,
                            first_target + target, task.graph.entry(column, offset));
    }
#pragma unroll
    for (std::uint32_t i = 0; i < kReadsInFlight; ++i) {
      if (base + i * kBlockThreads < own_edges) record_edge(task, picked[i]);
    }
  }
}

template <class Task, bool kScores, bool kPlain, bool kOverlay>
__global__ void __launch_bounds__(kBlockThreads, resident_blocks(kBlockThreads, kScores ? 5 : 6))
    expand(const Task* __restrict__ tasks) {
  __shared__ Tile tile;
  await_earlier_kernel();
  Task task = tasks[task_in_turns()];
  if constexpr (kPlain) as_plain(task);
  if constexpr (!kOverlay) task.graph.overlay.is_present = false;
  const Range frontier = targets_of(task);
  const Position step_first_edge = first_edge_of(task);
  const std::uint64_t targets_before = std::uint64_t{tile_in_turns()} * task.tile_targets;
  if (targets_before >= frontier.count) return;
  const Position targets_left = frontier.count - static_cast<Position>(targets_before);
  const Range targets{frontier.begin + static_cast<Position>(targets_before),
                      min(targets_left, task.tile_targets)};

  const std::uint32_t target = threadIdx.x;
  const Column column = target < targets.count ? column_of(task, targets.begin + target) : Column{};
  const PickPlan plan = plan_column(task.rule, column.degree);
  const Scope scope = scope_for(plan, column.degree);
  const std::uint64_t places =
      target < targets.count ? places_of(task, targets.begin + target, plan) : 0;
  std::uint64_t before = (places << kOwnBits) | (scope == Scope::tile ? plan.count : 0);
  std::uint64_t sums = 0;
  CountScan(tile.scan).ExclusiveSum(before, before, sums);
  // Past kMaxJobSize the step has overflowed anyway, and the sum over tiles must not wrap.
  const std::uint64_t edges = min(sums >> kOwnBits, kMaxJobSize + 1);
  if (target == 0) {
    publish_tile_sum(task.expand_states, tile_in_turns(), edges);
    mark_answered(task);
  }
  tile.column_begin[target] = column.begin;
  tile.degree[target] = column.degree;
  if constexpr (kOverlay) tile.change[target] = column.change;
  tile.own_begin[target] = static_cast<std::uint32_t>(before & kOwnMask);
  tile.edge_begin[target] = static_cast<Position>(before >> kOwnBits);

  if (plan.method == Method::floyd) {
    pick_floyd(key_of(task, targets.begin + target), column.degree, plan.count,
               tile.picks + target * plan.count);
  }
  if constexpr (kScores) ask_to_score(task, tile, scores_for(plan, column.degree));
  if (target < kWarpThreads) {
    const std::uint64_t edges_before = sum_before_tile(task.expand_states, tile_in_turns(), edges);
    if (target == 0) {
      tile.edges_before = edges_before;
      if (targets_left <= task.tile_targets) {
        wanted_by(task).edges_wanted = edges_before + edges;
      }
    }
  }
  if constexpr (kScores) {
    if (!tile.may_score) return;
    const bool is_mine = scope == Scope::tile && plan.method == Method::lowest_scores;
    if (__syncthreads_or(is_mine ? 1 : 0) != 0) {
      pick_by_shortlists(
          draws_of(task, targets.begin + (is_mine ? target : 0), is_mine ? column : Column{}),
          task.rule.fanout, tile.picks);
    }
  }
  __syncthreads();

  if (tile.edges_before + edges > task.capacity.edges) return;
  const Position first_edge = step_first_edge + static_cast<Position>(tile.edges_before);
  if (scope != Scope::tile) {
    hand_over(task.wide, scope, {targets.begin + target, first_edge + tile.edge_begin[target]});
  }
  read_edges(task, tile, targets.begin, first_edge, static_cast<std::uint32_t>(sums & kOwnMask));
}

template <class Task, bool kOverlay>
auto kernel_for(const ExpandLaunch<Task>& targets) {
  if (targets.plain)
    return targets.scores ? expand<Task, true, true, kOverlay>
                          : expand<Task, false, true, kOverlay>;
  return targets.scores ? expand<Task, true, false, kOverlay>
                        : expand<Task, false, false, kOverlay>;
}

}  // namespace

template <class Task>
void launch_expand(const ExpandLaunch<Task>& targets, cudaStream_t stream) {
  if (targets.tasks.empty()) return;
  const auto kernel =
      targets.has_overlay ? kernel_for<Task, true>(targets) : kernel_for<Task, false>(targets);
  const dim3 grid = grid_in_turns(targets.tiles, targets.tasks.size());
  if constexpr (std::is_same_v<Task, StepTask>) {
    launch_chained(kernel, grid, kBlockThreads, stream, targets.tasks.data());
  } else {
    kernel<<<grid, kBlockThreads, 0, stream>>>(
        targets.tasks.data());  // Not chained: `prepare` has just written the tasks.
  }
  check_cuda(cudaGetLastError(), "expanding a frontier");
}

template void launch_expand(const ExpandLaunch<StepTask>&, cudaStream_t);
template void launch_expand(const ExpandLaunch<PickTask>&, cudaStream_t);

}  // namespace hopd::kernels
