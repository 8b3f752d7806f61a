// Takes whole walks. A walker has a thread, or a warp where it has columns to search.
#include <cuda/atomic>

#include "kernels/cuda/launch.h"
#include "kernels/cuda/runtime.h"

namespace hopd::kernels {
namespace {

// Small, so that a few thousand walkers reach every multiprocessor.
constexpr std::uint32_t kWalkBlockThreads = 64;

// A walker reports its work in steps of this, which keeps the sum's word cool.
constexpr std::uint64_t kUnreportedWork = 1 << 16;

// Reading host memory is slow, so only some walkers look for a cancellation as they start.
constexpr Position kWalkersALookout = 64;

template <std::uint32_t kLanes>
__device__ bool column_has(const NodeId* sources, ColumnOffset degree, NodeId source) {
  constexpr std::uint32_t kReads = 4;
  for (std::uint64_t base = 0; base < degree; base += kReads * kLanes) {
    bool found = false;
#pragma unroll
    for (std::uint32_t i = 0; i < kReads; ++i) {
      const std::uint64_t at = base + i * kLanes + threadIdx.x % kLanes;
      found |= at < degree && sources[at] == source;
    }
    if (kLanes == 1 ? found : __any_sync(kWholeWarp, found) != 0) return true;
  }
  return false;
}

// Adds `work` to the job's, and returns whether the walks may go on. A cancelled job has done too
// much, which tells the walkers that do not look themselves.
template <std::uint32_t kLanes>
__device__ bool report_work(const WalkTask& task, std::uint64_t work, bool looks_out) {
  const cuda::atomic_ref<std::uint64_t, cuda::thread_scope_device> spent(*task.work);
  if (threadIdx.x % kLanes == 0) {
    work += work > 0 ? spent.fetch_add(work, cuda::memory_order_relaxed)
                     : spent.load(cuda::memory_order_relaxed);
    if (looks_out && *static_cast<const volatile std::uint32_t*>(task.stop) != 0)
      spent.fetch_max(work = task.rule.most_work + 1, cuda::memory_order_relaxed);
  }
  if constexpr (kLanes > 1) work = __shfl_sync(kWholeWarp, work, 0);
  return work <= task.rule.most_work;
}

// The lanes of a walker all do the same, but for their share of a search.
template <std::uint32_t kLanes>
__global__ void __launch_bounds__(kWalkBlockThreads) walk(const WalkTask* __restrict__ tasks) {
  const WalkTask task = tasks[blockIdx.y];
  const Position index = blockIdx.x * (kWalkBlockThreads / kLanes) + threadIdx.x / kLanes;
  if (index >= task.walkers) return;
  const WalkRule& rule = task.rule;
  const auto has = [&](Column column, NodeId source) {
    return column_has<kLanes>(task.graph.sources + column.begin, column.degree, source);
  };
  Walker walker(task.nodes + std::uint64_t{index} * (rule.length + 1), task.starts[index]);
  if (kLanes > 1 && !report_work<kLanes>(task, 0, index % kWalkersALookout == 0)) walker.stay(rule);
  std::uint64_t work = 0;
  for (std::uint32_t round = 0; walker.steps < rule.length; ++round) {
    work += walker.play(task.graph, task.hubs, rule, rule.key_of(round, index), has);
    if (work < kUnreportedWork && walker.steps < rule.length) continue;
    if (!report_work<kLanes>(task, work, walker.steps < rule.length)) walker.stay(rule);
    work = 0;
  }
}

}  // namespace

void launch_walks(const WalkLaunch& walks, cudaStream_t stream) {
  if (walks.tasks.empty()) return;
  const std::uint64_t threads = walks.most_walkers * (walks.searches ? kWarpThreads : 1);
  const dim3 grid = grid_for(divide_up<std::uint64_t>(threads, kWalkBlockThreads), walks.tasks);
  const auto kernel = walks.searches ? walk<kWarpThreads> : walk<1>;
  kernel<<<grid, kWalkBlockThreads, 0, stream>>>(walks.tasks.data());
  check_cuda(cudaGetLastError(), "walking");
}

}  // namespace hopd::kernels
