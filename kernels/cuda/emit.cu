// Widens each job's scratch into its result, and reports its sizes to the host.
#include "kernels/cuda/launch.h"
#include "kernels/cuda/runtime.h"
#include "kernels/rules/result_layout.h"

namespace hopd::kernels {
namespace {

constexpr std::uint32_t kElementsPerThread = 4;
constexpr std::uint32_t kTileElements = kBlockThreads * kElementsPerThread;

__global__ void __launch_bounds__(kBlockThreads)
    emit(const JobTask* __restrict__ tasks, const JobIo* io,
         const __grid_constant__ Results results) {
  const JobTask job = tasks[blockIdx.y];
  if (blockIdx.x == 0) {
    for (std::uint32_t i = threadIdx.x; i <= job.hops; i += kBlockThreads) {
      io[blockIdx.y].report[i] = job.progress[i];
    }
  }
  const Result result = results[blockIdx.y];
  const Progress total = job.progress[job.hops];
  const ResultLayout layout = result_layout(total, job.extras());
  if (layout.end > result.size()) return;
  const Position first = blockIdx.x * kTileElements + threadIdx.x;

  // All reads come before any write, so that they are in flight together.
  NodeId nodes[kElementsPerThread];
  std::uint32_t sources[kElementsPerThread];
  Position targets[kElementsPerThread];
  EdgeOffset ids[kElementsPerThread];
#pragma unroll
  for (std::uint32_t i = 0; i < kElementsPerThread; ++i) {
    const Position at = first + i * kBlockThreads;
    if (at < total.node_end) nodes[i] = __ldcs(job.nodes + at);
    if (at >= total.edge_end) continue;
    const Position edge = job.kept != nullptr ? job.kept[at] : at;
    sources[i] = job.links[edge];
    targets[i] = __ldcs(job.targets + edge);
    if (job.edge_ids != nullptr) ids[i] = __ldcs(job.edge_ids + edge);
  }
#pragma unroll
  for (std::uint32_t i = 0; i < kElementsPerThread; ++i) {
    if (first + i * kBlockThreads < total.edge_end && (sources[i] & kFollowLink) != 0) {
      sources[i] = job.links[sources[i] & ~kFollowLink];
    }
  }
  const auto write = [&](std::uint64_t at, std::uint64_t value) {
    __stcs(result.data() + at, static_cast<std::int64_t>(value));
  };
#pragma unroll
  for (std::uint32_t i = 0; i < kElementsPerThread; ++i) {
    const Position at = first + i * kBlockThreads;
    if (at < total.node_end) write(layout.node + at, nodes[i]);
    if (at < total.node_end && job.trees != nullptr) write(layout.batch + at, job.trees[at]);
    if (at >= total.edge_end) continue;
    write(layout.row + at, sources[i]);
    write(layout.col + at, targets[i]);
    if (job.edge_ids != nullptr) write(layout.edge + at, ids[i]);
  }
}

}  // namespace

void launch_emit(const JobsLaunch& jobs, const Results& results, cudaStream_t stream) {
  const dim3 grid =
      grid_for(divide_up<std::uint64_t>(jobs.most_elements, kTileElements), jobs.tasks);
  emit<<<grid, kBlockThreads, 0, stream>>>(jobs.tasks.data(), jobs.io, results);
  check_cuda(cudaGetLastError(), "writing results");
}

}  // namespace hopd::kernels
