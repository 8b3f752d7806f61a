// Widens each job's 32-bit scratch into its int64 result if that has room, and reports its sizes.
#include "kernels/cuda/common/chained_launch.cuh"
#include "kernels/cuda/common/launch.h"
#include "kernels/cuda/common/runtime.h"
#include "kernels/cuda/common/task_access.cuh"
#include "kernels/rules/result_layout.h"

namespace hopd::kernels {
namespace {

constexpr std::uint32_t kElementsPerThread = 4;
constexpr std::uint32_t kTileElements = kBlockThreads * kElementsPerThread;

__global__ void arrange(const JobIo* tasks) { tasks[blockIdx.x].arranged.arrange(); }

template <bool kTyped>
__global__ void __launch_bounds__(kBlockThreads)
    emit(const JobIo* __restrict__ tasks, const __grid_constant__ Results results) {
  await_earlier_kernel();
  const JobTask job = tasks[blockIdx.y].job;
  Arrangement arranged = tasks[blockIdx.y].arranged;
  if constexpr (!kTyped) arranged.shifts = nullptr;
  if (blockIdx.x == 0) {
    for (std::uint32_t i = threadIdx.x; i < arranged.marks; i += kBlockThreads) {
      tasks[blockIdx.y].report[i] = job.progress[i];
    }
  }
  const Result result = results[blockIdx.y];
  const Progress total = arranged.total();
  const ResultLayout layout = result_layout(total, job.extras());
  if (layout.end > result.size()) return;
  const Position first = blockIdx.x * kTileElements + threadIdx.x;

  // All reads come before any write, so that they are in flight together.
  NodeId nodes[kElementsPerThread];
  Position places[kElementsPerThread];
  std::uint32_t sources[kElementsPerThread];
  Position targets[kElementsPerThread];
  EdgeOffset ids[kElementsPerThread];
  Range relations[kElementsPerThread];
#pragma unroll
  for (std::uint32_t i = 0; i < kElementsPerThread; ++i) {
    const Position at = first + i * kBlockThreads;
    if (at < total.node_end) {
      places[i] = arranged.origin(false, at).scratch.begin;
      nodes[i] = __ldcs(job.nodes + places[i]);
    }
    if (at >= total.edge_end) continue;
    const Origin origin = arranged.origin(true, at);
    const Position edge =
        job.kept != nullptr ? job.kept[origin.scratch.begin] : origin.scratch.begin;
    relations[i] = origin.group;
    sources[i] = job.sources[edge];
    targets[i] = __ldcs(job.targets + edge);
    if (job.edge_ids.low != nullptr) ids[i] = recorded_id(job.edge_ids, edge);
  }
#pragma unroll
  for (std::uint32_t i = 0; i < kElementsPerThread; ++i) {
    if (first + i * kBlockThreads >= total.edge_end) break;
    if ((sources[i] & kIsRepeat) != 0) sources[i] = job.sources[sources[i] & ~kIsRepeat];
  }
#pragma unroll
  for (std::uint32_t i = 0; i < kElementsPerThread; ++i) {
    if (first + i * kBlockThreads >= total.edge_end) break;
    sources[i] = arranged.position_in_type(sources[i]);
    targets[i] = arranged.position_in_type(targets[i]);
  }

  const auto write = [&](std::uint64_t at, std::uint64_t value) {
    __stcs(result.data() + at, static_cast<std::int64_t>(value));
  };
#pragma unroll
  for (std::uint32_t i = 0; i < kElementsPerThread; ++i) {
    const Position at = first + i * kBlockThreads;
    if (at < total.node_end) write(layout.node + at, nodes[i]);
    if (at < total.node_end && job.trees != nullptr) write(layout.batch + at, job.trees[places[i]]);
    if (at >= total.edge_end) continue;
    write(ResultLayout::row(relations[i]) + (at - relations[i].begin), sources[i]);
    write(ResultLayout::col(relations[i]) + (at - relations[i].begin), targets[i]);
    if (job.edge_ids.low != nullptr) write(layout.edge + at, ids[i]);
  }
}

}  // namespace

void launch_arrange(const JobsLaunch& jobs, cudaStream_t stream) {
  if (!jobs.typed) return;
  arrange<<<static_cast<unsigned>(jobs.tasks.size()), 1, 0, stream>>>(jobs.tasks.data());
  check_cuda(cudaGetLastError(), "arranging results");
}

void launch_emit(const JobsLaunch& jobs, const Results& results, cudaStream_t stream) {
  const dim3 grid =
      grid_for(divide_up<std::uint64_t>(jobs.most_elements, kTileElements), jobs.tasks);
  const auto kernel = jobs.typed ? emit<true> : emit<false>;
  launch_chained(kernel, grid, kBlockThreads, stream, jobs.tasks.data(), results);
  check_cuda(cudaGetLastError(), "writing results");
}

}  // namespace hopd::kernels
