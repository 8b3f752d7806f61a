// Runs walks, whole or for a slice of time. A walker has a thread, or a warp if it must search
// columns. Its draws are keyed by round and walker, so pausing never changes its path.
#include <cuda/atomic>

#include "kernels/cuda/common/launch.h"
#include "kernels/cuda/common/runtime.h"

namespace hopd::kernels {
namespace {

// Blocks are small, so that a few thousand walkers reach every multiprocessor.
constexpr std::uint32_t kWalkBlockThreads = 64;

// About a millisecond.
constexpr long long kSliceCycles = 1 << 21;

// Whether `holds` is true in any of the walker's lanes.
template <std::uint32_t kLanes>
__device__ bool for_any_lane(bool holds) {
  return kLanes == 1 ? holds : __any_sync(kWholeWarp, holds) != 0;
}

template <std::uint32_t kLanes>
__device__ bool column_has(const CscView& graph, Column column, NodeId source) {
  constexpr std::uint32_t kReads = 4;
  for (std::uint64_t base = 0; base < column.degree; base += kReads * kLanes) {
    bool found = false;
#pragma unroll
    for (std::uint32_t i = 0; i < kReads; ++i) {
      const std::uint64_t at = base + i * kLanes + threadIdx.x % kLanes;
      found |= at < column.degree &&
               graph.source(graph.entry(column, static_cast<ColumnOffset>(at))) == source;
    }
    if (for_any_lane<kLanes>(found)) return true;
  }
  return false;
}

// All of a walker's lanes run the same steps, and divide only the search of a column.
template <std::uint32_t kLanes>
__global__ void __launch_bounds__(kWalkBlockThreads)
    walk(const WalkTask* __restrict__ tasks, bool resumes) {
  const WalkTask task = tasks[blockIdx.y];
  const Position index = blockIdx.x * (kWalkBlockThreads / kLanes) + threadIdx.x / kLanes;
  const bool is_sliced = task.pauses != nullptr;
  if (index >= task.walkers || (resumes && !is_sliced)) return;
  const WalkRule& rule = task.rule;
  const auto has = [&](Column column, NodeId source) {
    return column_has<kLanes>(task.graph, column, source);
  };
  NodeId* const path = task.nodes + std::uint64_t{index} * (rule.length + 1);
  const WalkerPause pause = resumes ? task.pauses[index] : WalkerPause{};
  Walker walker(path, resumes ? path[0] : task.starts[index]);
  if (pause.steps > 0) walker.resume(pause.steps);

  const cuda::atomic_ref<std::uint64_t, cuda::thread_scope_device> spent(*task.work);
  if (is_sliced && for_any_lane<kLanes>(spent.load(cuda::memory_order_relaxed) > rule.most_work))
    walker.stay(rule);
  const long long start = clock64();
  std::uint64_t work = 0;
  std::uint32_t round = pause.round;
  while (walker.steps < rule.length) {
    work += walker.play(task.graph, task.hubs, rule, rule.key_of(round++, index), has);
    if (is_sliced && for_any_lane<kLanes>(clock64() - start > kSliceCycles)) break;
  }
  if (threadIdx.x % kLanes != 0) return;
  spent.fetch_add(work, cuda::memory_order_relaxed);
  if (is_sliced) task.pauses[index] = {walker.steps, round};
  if (walker.steps < rule.length) *task.any_paused = 1;
}

}  // namespace

void launch_walks(const WalkLaunch& walks, bool resumes, cudaStream_t stream) {
  if (walks.tasks.empty()) return;
  const std::uint64_t threads = walks.most_walkers * (walks.searches ? kWarpThreads : 1);
  const dim3 grid = grid_for(divide_up<std::uint64_t>(threads, kWalkBlockThreads), walks.tasks);
  const auto kernel = walks.searches ? walk<kWarpThreads> : walk<1>;
  kernel<<<grid, kWalkBlockThreads, 0, stream>>>(walks.tasks.data(), resumes);
  check_cuda(cudaGetLastError(), "walking");
}

}  // namespace hopd::kernels
