// Copies each job's rows of its tables into its result.
#include "kernels/cuda/common/copy_rows.cuh"
#include "kernels/cuda/common/launch.h"
#include "kernels/cuda/common/runtime.h"
#include "kernels/rules/result_layout.h"

namespace hopd::kernels {
namespace {

template <bool kPartitioned>
__global__ void __launch_bounds__(kBlockThreads)
    gather(const GatherTask* __restrict__ tasks, const FetchTask* __restrict__ fetches,
           const __grid_constant__ Results results) {
  const GatherTask& task = tasks[blockIdx.y];
  const Arrangement& arranged = task.io.arranged;
  const ResultLayout layout = result_layout(arranged.total(), task.io.job.extras());
  const Result result = results[task.result];
  if (table_start(layout, arranged, task.tables, task.num_tables) > result.size()) return;
  for (std::uint32_t i = 0; i < task.num_tables; ++i) {
    const TableView table = task.tables[i];
    std::int64_t* const to = result.data() + table_start(layout, arranged, task.tables, i);
    copy_rows(arranged.group(table.list).count, table.row_bytes, reinterpret_cast<std::byte*>(to),
              [&](Position at) {
                const std::uint64_t id = id_at(task.io, table.list, at);
                if (!kPartitioned) return table.row(id);
                const FetchTask& list = fetches[task.first_list + table.list_number];
                return list.rows.row(task.tables, i, at, id);
              });
  }
}

}  // namespace

void launch_gather(std::span<const GatherTask> tasks, const FetchTask* fetches,
                   const Results& results, GridCrew crew, cudaStream_t stream) {
  if (tasks.empty()) return;
  const dim3 grid = grid_for(std::uint64_t{crew.blocks} * kGatherBlocksPerMultiprocessor, tasks);
  const auto kernel = fetches != nullptr ? gather<true> : gather<false>;
  kernel<<<grid, kBlockThreads, 0, stream>>>(tasks.data(), fetches, results);
  check_cuda(cudaGetLastError(), "gathering rows");
}

}  // namespace hopd::kernels
