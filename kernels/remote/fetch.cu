// Deals a finished sample's ids to the ranks that hold their attribute rows, and looks up rows for
// other ranks. The order within a buffer depends on timing, but no result does.
#include "kernels/cuda/common/copy_rows.cuh"
#include "kernels/cuda/common/launch.h"
#include "kernels/cuda/common/runtime.h"

namespace hopd::kernels {
namespace {

__device__ Position own_place() { return blockIdx.x * kBlockThreads + threadIdx.x; }

// The calling thread's id in its list. kNoRow if it has none, or if the row is held here.
__device__ std::uint64_t remote_id(const FetchTask& task) {
  if (own_place() >= task.io->arranged.group(task.list).count) return kNoRow;
  const std::uint64_t id = id_at(*task.io, task.list, own_place());
  return task.rows.pool.book.held_row(id) == kNoRow ? id : kNoRow;
}

__global__ void __launch_bounds__(kBlockThreads) note_ids(const FetchTask* __restrict__ tasks) {
  const FetchTask& task = tasks[blockIdx.y];
  const std::uint64_t id = remote_id(task);
  if (id != kNoRow) task.rows.places[own_place()] = task.rows.pool.note(id);
}

__global__ void __launch_bounds__(kBlockThreads) deal_ids(const PoolTask* __restrict__ tasks) {
  __shared__ Position tally[kMaxRanks];
  const PoolTask& task = tasks[blockIdx.y];
  if (threadIdx.x < kMaxRanks) tally[threadIdx.x] = 0;
  __syncthreads();
  const std::uint32_t rank = task.pool.rank_to_ask(own_place());
  const Position place = rank != kNone ? atomicAdd(tally + rank, 1) : 0;
  __syncthreads();
  if (threadIdx.x < kMaxRanks && tally[threadIdx.x] != 0) {
    tally[threadIdx.x] = atomicAdd(task.tally + threadIdx.x, tally[threadIdx.x]);
  }
  __syncthreads();
  if (rank != kNone) task.pool.table[own_place()].place = tally[rank] + place;
}

__global__ void __launch_bounds__(kBlockThreads) pack_ids(const PoolTask* __restrict__ tasks) {
  tasks[blockIdx.y].pool.pack(own_place());
}

__global__ void __launch_bounds__(kBlockThreads) check_rows(const FetchTask* __restrict__ tasks) {
  const FetchTask& task = tasks[blockIdx.y];
  const std::uint64_t id = remote_id(task);
  if (id == kNoRow) return;
  const std::uint32_t failed = task.rows.pool.check(id, task.rows.places[own_place()]);
  if (failed != kNone) *task.failed_rank = failed;
}

__global__ void __launch_bounds__(kBlockThreads) bid_rows(const PoolTask* __restrict__ tasks) {
  const PoolTask& task = tasks[blockIdx.y];
  if (task.pool.cache.slots != nullptr) task.pool.bid(own_place());
}

__global__ void __launch_bounds__(kBlockThreads) keep_rows(const PoolTask* __restrict__ tasks) {
  const PoolTask& task = tasks[blockIdx.y];
  if (task.pool.cache.slots != nullptr)
    task.pool.keep(own_place(), task.attributes, task.num_attributes);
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
    copy_rows(buffer.rows, attribute.stored_bytes, to, [&](Position at) -> const std::byte* {
      // A row that is not held here is copied onto itself, and stays marked as missing.
      const std::uint64_t row = task.book.held_row(buffer.ids[at]);
      return row != kNoRow ? attribute.row(row) : to + std::uint64_t{at} * attribute.stored_bytes;
    });
  }
}

// Gives each task `threads` threads.
template <class Task>
void launch_over(void (*kernel)(const Task*), std::span<const Task> tasks, std::uint64_t threads,
                 cudaStream_t stream) {
  const dim3 grid = grid_for(divide_up<std::uint64_t>(threads, kBlockThreads), tasks);
  kernel<<<grid, kBlockThreads, 0, stream>>>(tasks.data());
  check_cuda(cudaGetLastError(), "fetching attribute rows");
}

}  // namespace

void launch_route_ids(const FetchLaunch& lists, cudaStream_t stream) {
  launch_over(note_ids, lists.tasks, lists.most_ids, stream);
  launch_over(deal_ids, lists.pools, lists.largest_table, stream);
}

void launch_pack_ids(const FetchLaunch& lists, cudaStream_t stream) {
  launch_over(pack_ids, lists.pools, lists.largest_table, stream);
}

void launch_check_rows(const FetchLaunch& lists, cudaStream_t stream) {
  launch_over(check_rows, lists.tasks, lists.most_ids, stream);
}

void launch_keep_rows(const FetchLaunch& lists, cudaStream_t stream) {
  launch_over(bid_rows, lists.pools, lists.largest_table, stream);
  launch_over(keep_rows, lists.pools, lists.largest_table, stream);
}

void launch_look_up(std::span<const LookupTask> tasks, ResidentGrid resident, cudaStream_t stream) {
  if (tasks.empty()) return;
  const dim3 grid =
      grid_for(std::uint64_t{resident.blocks} * kGatherBlocksPerMultiprocessor, tasks);
  look_up<<<grid, kBlockThreads, 0, stream>>>(tasks.data());
  check_cuda(cudaGetLastError(), "looking up attribute rows");
}

}  // namespace hopd::kernels
