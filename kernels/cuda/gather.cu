// Copies each job's rows of its attributes into its result.
#include "kernels/cuda/common/copy_rows.cuh"
#include "kernels/cuda/common/launch.h"
#include "kernels/cuda/common/runtime.h"
#include "kernels/rules/result_layout.h"

namespace hopd::kernels {
namespace {

// It waits for memory, so it needs many resident threads, and more for the short reads of narrow
// rows. Left to itself, the compiler takes so many registers that only one block fits.
template <bool kPartitioned, bool kMayWiden>
__global__ void __launch_bounds__(kBlockThreads, kMayWiden ? 4 : 3)
    gather(const GatherTask* __restrict__ tasks, const FetchTask* __restrict__ fetches,
           const __grid_constant__ Results results) {
  const GatherTask& task = tasks[blockIdx.y];
  const Arrangement& arranged = task.io.arranged;
  const ResultLayout layout = result_layout(arranged.total(), task.io.job.extras());
  const Result result = results[task.result];
  if (attribute_start(layout, arranged, task.attributes, task.num_attributes) > result.size())
    return;
  for (std::uint32_t i = 0; i < task.num_attributes; ++i) {
    const AttributeView& attribute = task.attributes[i];
    std::int64_t* const to = result.data() + attribute_start(layout, arranged, task.attributes, i);
    gather_attribute<kMayWiden>(attribute, arranged.group(attribute.list).count,
                                reinterpret_cast<std::byte*>(to), [&](Position at) {
                                  const std::uint64_t id = id_at(task.io, attribute.list, at);
                                  if (!kPartitioned) return attribute.row(id);
                                  const FetchTask& list =
                                      fetches[task.first_list + attribute.list_number];
                                  return list.rows.row(task.attributes, i, at, id);
                                });
  }
}

}  // namespace

void launch_gather(const GatherLaunch& gathers, const FetchTask* fetches, const Results& results,
                   ResidentGrid resident, cudaStream_t stream) {
  const std::span tasks = gathers.tasks;
  if (tasks.empty()) return;
  const dim3 grid =
      grid_for(std::uint64_t{resident.blocks} * kGatherBlocksPerMultiprocessor, tasks);
  const auto kernel = fetches != nullptr
                          ? (gathers.widens ? gather<true, true> : gather<true, false>)
                          : (gathers.widens ? gather<false, true> : gather<false, false>);
  kernel<<<grid, kBlockThreads, 0, stream>>>(tasks.data(), fetches, results);
  check_cuda(cudaGetLastError(), "gathering rows");
}

}  // namespace hopd::kernels
