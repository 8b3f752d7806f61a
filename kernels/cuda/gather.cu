// Copies each job's rows of its tables into its result. A block looks up a tile of rows, then moves
// them in the widest words that divide a row, so that reads of a row and all writes are coalesced.
#include "kernels/cuda/launch.h"
#include "kernels/cuda/runtime.h"
#include "kernels/rules/result_layout.h"

namespace hopd::kernels {
namespace {

constexpr std::uint32_t kReadsInFlight = 4;
constexpr std::uint32_t kTileBytes = 32 << 10;
constexpr std::uint32_t kBlocksPerMultiprocessor = 16;

template <class Word>
__device__ void copy_rows(const std::byte* const* rows, std::uint32_t count,
                          std::uint32_t row_bytes, std::byte* to) {
  const std::uint32_t row_words = row_bytes / sizeof(Word);
  const std::uint32_t words = count * row_words;
  for (std::uint32_t base = threadIdx.x; base < words; base += kReadsInFlight * kBlockThreads) {
    Word read[kReadsInFlight];
#pragma unroll
    for (std::uint32_t i = 0; i < kReadsInFlight; ++i) {
      const std::uint32_t word = base + i * kBlockThreads;
      if (word >= words) break;
      read[i] = reinterpret_cast<const Word*>(rows[word / row_words])[word % row_words];
    }
#pragma unroll
    for (std::uint32_t i = 0; i < kReadsInFlight; ++i) {
      const std::uint32_t word = base + i * kBlockThreads;
      if (word < words) __stcs(reinterpret_cast<Word*>(to) + word, read[i]);
    }
  }
}

__device__ void gather_table(const JobTask& job, TableView table, Position count, std::byte* to) {
  __shared__ const std::byte* rows[kBlockThreads];
  const std::uint32_t bytes = table.row_bytes;
  const std::uint32_t tile_rows = min(max(kTileBytes / bytes, 1U), kBlockThreads);
  for (Position first = blockIdx.x * tile_rows; first < count; first += gridDim.x * tile_rows) {
    const std::uint32_t here = min(tile_rows, count - first);
    __syncthreads();
    if (threadIdx.x < here) {
      const Position at = first + threadIdx.x;
      rows[threadIdx.x] = table.row(
          table.of_edges ? job.edge_ids[job.kept != nullptr ? job.kept[at] : at] : job.nodes[at]);
    }
    __syncthreads();
    std::byte* const tile = to + std::uint64_t{first} * bytes;
    if (bytes % 16 == 0) {
      copy_rows<uint4>(rows, here, bytes, tile);
    } else if (bytes % 4 == 0) {
      copy_rows<std::uint32_t>(rows, here, bytes, tile);
    } else if (bytes % 2 == 0) {
      copy_rows<std::uint16_t>(rows, here, bytes, tile);
    } else {
      copy_rows<std::uint8_t>(rows, here, bytes, tile);
    }
  }
}

__global__ void __launch_bounds__(kBlockThreads)
    gather(const GatherTask* __restrict__ tasks, const __grid_constant__ Results results) {
  const GatherTask task = tasks[blockIdx.y];
  const Progress total = task.job.progress[task.job.hops];
  const ResultLayout layout = result_layout(total, task.job.edge_ids != nullptr);
  const Result result = results[task.result];
  if (table_start(layout, total, task.tables, task.num_tables) > result.size()) return;
  for (std::uint32_t i = 0; i < task.num_tables; ++i) {
    const TableView table = task.tables[i];
    if (table.row_bytes == 0) continue;
    std::int64_t* const to = result.data() + table_start(layout, total, task.tables, i);
    gather_table(task.job, table, table.rows_in(total), reinterpret_cast<std::byte*>(to));
  }
}

}  // namespace

void launch_gather(std::span<const GatherTask> tasks, const Results& results, GridCrew crew,
                   cudaStream_t stream) {
  if (tasks.empty()) return;
  const dim3 grid = grid_for(std::uint64_t{crew.blocks} * kBlocksPerMultiprocessor, tasks);
  gather<<<grid, kBlockThreads, 0, stream>>>(tasks.data(), results);
  check_cuda(cudaGetLastError(), "gathering rows");
}

}  // namespace hopd::kernels
