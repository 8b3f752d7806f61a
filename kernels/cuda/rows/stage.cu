#include <cub/block/block_scan.cuh>

#include "kernels/cuda/common/copy_rows.cuh"
#include "kernels/cuda/common/tile_scan.cuh"
#include "kernels/cuda/rows/staging.h"

namespace hopd::kernels {
namespace {

__device__ void add_to(std::uint64_t& total, std::uint64_t count) {
  atomicAdd(reinterpret_cast<unsigned long long*>(&total), static_cast<unsigned long long>(count));
}

// Atomics are no narrower than a pair of counters. The spare half of the range is for the threads
// that pass the test together.
__device__ void count_read(ReadCount* reads_by_row, std::uint64_t id) {
  if (__ldcg(reads_by_row + id) < 0x8000)
    atomicAdd(reinterpret_cast<std::uint32_t*>(reads_by_row) + id / 2, 1U << (id % 2 * 16));
}

__global__ void __launch_bounds__(kBlockThreads)
    mark_rows(const MarkTask* __restrict__ marks, const StageTask* __restrict__ tasks,
              const JobIo* __restrict__ jobs) {
  const MarkTask& mark = marks[blockIdx.y];
  const StageTask& task = tasks[mark.stage];
  const JobIo& io = jobs[mark.job];
  const Position count = io.arranged.group(mark.attribute.list).count;
  std::uint64_t hits = 0;
  for (Position at = blockIdx.x * kBlockThreads + threadIdx.x; at < count;
       at += gridDim.x * kBlockThreads) {
    const std::uint64_t id = mark.attribute.base_place(id_at(io, mark.attribute.list, at));
    if (id == kNoRow) {
      ++hits;
      continue;
    }
    const std::uint32_t bit = 1U << (id % 32);
    if (task.reads_by_row != nullptr) count_read(task.reads_by_row, id);
    if (task.hot != nullptr && (task.hot[id / 32].bits & bit) != 0) {
      ++hits;
    } else if (task.index != nullptr) {
      atomicOr(&task.index[id / 32].bits, bit);
    }
  }
  hits = sum_over_warp(hits);
  if (threadIdx.x % kWarpThreads == 0 && hits > 0) add_to(task.tally->hits, hits);
  if (blockIdx.x == 0 && threadIdx.x == 0) add_to(task.tally->reads, count);
}

// A thread takes one word of the index.
__global__ void __launch_bounds__(kBlockThreads) number_rows(const StageTask* __restrict__ tasks) {
  using Scan = cub::BlockScan<std::uint32_t, kBlockThreads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ typename Scan::TempStorage scan;
  __shared__ std::uint32_t before_tile;
  const StageTask& task = tasks[task_in_turns()];
  const std::uint32_t tile = tile_in_turns();
  const std::uint64_t word = std::uint64_t{tile} * kBlockThreads + threadIdx.x;
  if (word - threadIdx.x >= task.words) return;
  std::uint32_t bits = word < task.words ? task.index[word].bits : 0;
  std::uint32_t place = 0;
  std::uint32_t in_tile = 0;
  Scan(scan).ExclusiveSum(count_bits(bits), place, in_tile);
  if (threadIdx.x == 0) publish_tile_sum(task.states, tile, in_tile);
  if (threadIdx.x < kWarpThreads) {
    const std::uint64_t before = sum_before_tile(task.states, tile, in_tile);
    if (threadIdx.x == 0) before_tile = static_cast<std::uint32_t>(before);
  }
  __syncthreads();
  if (word >= task.words) return;
  place += before_tile;
  task.index[word].marked_before = place;
  if (word + 1 == task.words) task.tally->marked = place + count_bits(bits);
  for (; bits != 0 && place < task.most_ids; bits &= bits - 1)
    task.ids[place++] = word * 32 + (__ffs(static_cast<int>(bits)) - 1);
}

__global__ void __launch_bounds__(kBlockThreads)
    fetch_pinned_rows(const StageTask* __restrict__ tasks) {
  const StageTask& task = tasks[blockIdx.y];
  if (task.pinned_rows == nullptr) return;
  const RowCopies staged = *task.staged;
  copy_rows(min(static_cast<Position>(task.tally->marked), staged.count), task.row_bytes,
            const_cast<std::byte*>(staged.rows),
            [&](Position at) { return task.pinned_rows + task.ids[at] * task.row_bytes; });
}

}  // namespace

void launch_mark_rows(const StagingLaunch& staging, const JobsLaunch& jobs, ResidentGrid resident,
                      cudaStream_t stream) {
  const auto across = divide_up<std::uint64_t>(
      std::uint64_t{resident.blocks} * kGatherBlocksPerMultiprocessor, staging.marks.size());
  mark_rows<<<grid_for(across, staging.marks), kBlockThreads, 0, stream>>>(
      staging.marks.data(), staging.tasks.data(), jobs.tasks.data());
  std::uint64_t words = 0;
  for (const StagingLaunch::Stage& each : staging.stages) words = std::max(words, each.task.words);
  if (words > 0) {
    const auto tiles = static_cast<std::uint32_t>(divide_up<std::uint64_t>(words, kBlockThreads));
    number_rows<<<grid_in_turns(tiles, staging.tasks.size()), kBlockThreads, 0, stream>>>(
        staging.tasks.data());
  }
  check_cuda(cudaGetLastError(), "listing a burst's rows");
}

// A few blocks keep PCIe full, and leave the rest of the GPU to the other burst.
void launch_fetch_pinned_rows(const StagingLaunch& staging, ResidentGrid resident,
                              cudaStream_t stream) {
  fetch_pinned_rows<<<grid_for(resident.blocks, staging.tasks), kBlockThreads, 0, stream>>>(
      staging.tasks.data());
  check_cuda(cudaGetLastError(), "fetching pinned rows");
}

}  // namespace hopd::kernels
