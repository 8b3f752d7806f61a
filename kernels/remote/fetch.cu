// Deals a finished sample's ids to the ranks that hold their attribute rows, and looks up rows for
// other ranks. The order within a buffer depends on timing, but no result does.
#include "kernels/cuda/common/copy_rows.cuh"
#include "kernels/cuda/common/launch.h"
#include "kernels/cuda/common/runtime.h"

namespace hopd::kernels {
namespace {

// The calling thread's id in its list, and the rank to ask for its row.
struct RemoteId {
  Position at;
  std::uint64_t id;
  std::uint32_t rank;  // kNone if the thread has no id, or the row is held here.
};

__device__ RemoteId remote_id(const FetchTask& task) {
  const Position at = blockIdx.x * kBlockThreads + threadIdx.x;
  const RowLocator& book = task.rows.book;
  if (at >= task.io->arranged.group(task.list).count) return {at, 0, kNone};
  const std::uint64_t id = id_at(*task.io, task.list, at);
  const std::uint32_t rank = book.rank_to_ask(id);
  return {at, id, rank != book.part.rank ? rank : kNone};
}

__global__ void __launch_bounds__(kBlockThreads) route_ids(const FetchTask* __restrict__ tasks) {
  __shared__ Position tally[kMaxRanks];
  const FetchTask& task = tasks[blockIdx.y];
  if (threadIdx.x < kMaxRanks) tally[threadIdx.x] = 0;
  __syncthreads();
  const RemoteId remote = remote_id(task);
  const Position place = remote.rank != kNone ? atomicAdd(tally + remote.rank, 1) : 0;
  __syncthreads();
  if (threadIdx.x < kMaxRanks && tally[threadIdx.x] != 0) {
    tally[threadIdx.x] = atomicAdd(task.tally + threadIdx.x, tally[threadIdx.x]);
  }
  __syncthreads();
  if (remote.rank != kNone) task.rows.places[remote.at] = tally[remote.rank] + place;
}

__global__ void __launch_bounds__(kBlockThreads) pack_ids(const FetchTask* __restrict__ tasks) {
  const FetchTask& task = tasks[blockIdx.y];
  const RemoteId remote = remote_id(task);
  if (remote.rank == kNone) return;
  std::uint64_t* const ids = task.rows.buffers[remote.rank].ids;
  if (ids != nullptr) ids[task.rows.places[remote.at]] = remote.id;
}

__global__ void __launch_bounds__(kBlockThreads) check_rows(const FetchTask* __restrict__ tasks) {
  const FetchTask& task = tasks[blockIdx.y];
  const RemoteId remote = remote_id(task);
  if (remote.rank == kNone) return;
  const std::uint8_t* const missing = task.rows.buffers[remote.rank].missing;
  if (missing != nullptr && missing[task.rows.places[remote.at]] != 0) {
    *task.failed_rank = remote.rank;
  }
}

__global__ void __launch_bounds__(kBlockThreads) look_up(const LookupTask* __restrict__ tasks) {
  const LookupTask& task = tasks[blockIdx.y];
  const RowBuffer buffer = task.buffer;
  for (Position at = blockIdx.x * kBlockThreads + threadIdx.x; at < buffer.rows;
       at += gridDim.x * kBlockThreads) {
    if (task.book.held_row(buffer.ids[at]) != kNoRow) buffer.missing[at] = 0;
  }
  for (std::uint32_t i = 0; i < task.num_attributes; ++i) {
    const AttributeView attribute = task.attributes[i];
    std::byte* const to = values_in(buffer, task.attributes, i);
    copy_rows(buffer.rows, attribute.row_bytes, to, [&](Position at) -> const std::byte* {
      // A row that is not held here is copied onto itself, and stays marked as missing.
      const std::uint64_t row = task.book.held_row(buffer.ids[at]);
      return row != kNoRow ? attribute.row(row) : to + std::uint64_t{at} * attribute.row_bytes;
    });
  }
}

void launch_for_each_id(void (*kernel)(const FetchTask*), const FetchLaunch& lists,
                        cudaStream_t stream) {
  const dim3 grid = grid_for(divide_up<std::uint64_t>(lists.most_ids, kBlockThreads), lists.tasks);
  kernel<<<grid, kBlockThreads, 0, stream>>>(lists.tasks.data());
  check_cuda(cudaGetLastError(), "fetching attribute rows");
}

}  // namespace

void launch_route_ids(const FetchLaunch& lists, cudaStream_t stream) {
  launch_for_each_id(route_ids, lists, stream);
}

void launch_pack_ids(const FetchLaunch& lists, cudaStream_t stream) {
  launch_for_each_id(pack_ids, lists, stream);
}

void launch_check_rows(const FetchLaunch& lists, cudaStream_t stream) {
  launch_for_each_id(check_rows, lists, stream);
}

void launch_look_up(std::span<const LookupTask> tasks, ResidentGrid resident, cudaStream_t stream) {
  if (tasks.empty()) return;
  const dim3 grid =
      grid_for(std::uint64_t{resident.blocks} * kGatherBlocksPerMultiprocessor, tasks);
  look_up<<<grid, kBlockThreads, 0, stream>>>(tasks.data());
  check_cuda(cudaGetLastError(), "looking up attribute rows");
}

}  // namespace hopd::kernels
