// Writes each job's blocks, except their features. In a grid, z chooses the job, and y one of its
// arrays or transposes. No kernel reads a result, which its client may be writing to.
#include "kernels/cuda/blocks/blocks.h"
#include "kernels/cuda/common/copy_rows.cuh"

namespace hopd::kernels {
namespace {

// Calls visit(i) for this thread's share of [0, count).
template <class Visit>
__device__ void for_each_index(std::uint64_t count, Visit visit) {
  for (std::uint64_t i = blockIdx.x * kBlockThreads + threadIdx.x; i < count;
       i += gridDim.x * kBlockThreads)
    visit(i);
}

// How many of the sorted `keys` are below `key`.
template <class Key>
__device__ Position count_below(const Key* keys, Position count, Key key) {
  return last_where(count + 1, [&](Position i) { return keys[i - 1] < key; });
}

__global__ void place_blocks(const BlockTask* tasks) {
  const BlockTask task = tasks[blockIdx.x];
  task.layout.place(task.gather.io.arranged);
}

__global__ void __launch_bounds__(kBlockThreads)
    list_edges(const BlockTask* __restrict__ tasks, const FetchTask* __restrict__ fetches) {
  const BlockTask& task = tasks[blockIdx.z];
  const JobTask& job = task.gather.io.job;
  const Arrangement& arranged = task.gather.io.arranged;
  for_each_index(arranged.total().edge_end, [&](Position at) {
    const Position found = arranged.origin(true, at).scratch.begin;
    const Position pick = job.kept != nullptr ? job.kept[found] : found;
    const std::uint32_t entry = job.sources[pick];
    const Position source = arranged.position_in_type(
        (entry & kIsRepeat) != 0 ? job.sources[entry & ~kIsRepeat] : entry);
    task.sources[at] = source;
    task.targets[at] = arranged.position_in_type(job.targets[pick]);
    if (task.source_rows == nullptr) return;
    const std::uint32_t relation = last_where(
        task.layout.relations, [&](std::uint32_t i) { return arranged.edges.bounds[i] <= at; });
    const std::uint32_t attribute = task.aggregates[relation].attribute;
    if (attribute != kNone) task.source_rows[at] = row_at(task.gather, fetches, attribute, source);
  });
}

__global__ void __launch_bounds__(kBlockThreads)
    list_keys(const BlockTask* __restrict__ tasks, std::uint64_t* keys, Position* edges) {
  const BlockTask& task = tasks[blockIdx.z];
  if (blockIdx.y >= task.num_transposes) return;
  const TransposeTask own = task.transposes[blockIdx.y];
  const Extent extent = task.layout.extents[own.edges];
  for_each_index(own.capacity, [&](Position edge) {
    keys[own.first_place + edge] =
        edge < extent.count ? own.first_key + task.sources[extent.begin + edge] : own.spare_key;
    edges[own.first_place + edge] = edge;
  });
}

struct Sorted {
  const std::uint64_t* keys;
  const Position* edges;
};

// Writes the calling thread's share of one array.
struct ArrayWriter {
  const BlockTask& task;
  BlockArray array;
  Extent extent;
  std::byte* to;

  template <class T, class ValueAt>
  __device__ void fill(ValueAt value_at, T padding = 0) const {
    for_each_index(array.rows(task.layout.extents), [&](Position i) {
      reinterpret_cast<T*>(to)[i] = i < extent.count ? value_at(i) : padding;
    });
  }

  __device__ Position first_in(IdList list) const {
    return list.of_edges ? extent.begin - task.gather.io.arranged.group(list).begin : 0;
  }

  __device__ void write_ids() const {
    const JobIo& io = task.gather.io;
    const IdList list{array.part == BlockPart::edge, static_cast<std::uint16_t>(array.owner)};
    const Position first = first_in(list);
    if (array.part == BlockPart::tree) {
      return fill<std::uint64_t>(
          [&](Position i) { return io.job.trees[io.arranged.scratch_place(list, i)]; });
    }
    fill<std::uint64_t>([&](Position i) { return id_at(io, list, first + i); },
                        !list.of_edges && extent.count > 0 ? id_at(io, list, 0) : 0);
  }

  template <bool kMayWiden>
  __device__ void write_rows(const FetchTask* fetches) const {
    const AttributeView& attribute = task.gather.attributes[array.index];
    const Position first = first_in(attribute.list);
    gather_attribute<kMayWiden>(attribute, extent.count, to, [&](Position i) {
      return row_at(task.gather, fetches, array.index, first + i);
    });
    std::byte* const padding = to + std::uint64_t{extent.count} * array.row_bytes;
    for_each_index(std::uint64_t{extent.room - extent.count} * array.row_bytes,
                   [&](std::uint64_t i) { padding[i] = {}; });
  }

  __device__ void find_features(const FetchTask* fetches) const {
    for_each_index(array.index != kNone ? extent.count : 0, [&](Position i) {
      task.own_rows[array.owner][i] = row_at(task.gather, fetches, array.index, i);
    });
  }

  __device__ void write_offsets() const {
    const Extent edges = task.layout.edges_of(array);
    const bool is_aggregated = task.aggregates != nullptr && array.hop + 1 == task.layout.hops;
    Position* const copy = is_aggregated ? task.aggregates[array.owner].offsets : nullptr;
    if (copy != nullptr && blockIdx.x == 0 && threadIdx.x == 0) copy[extent.count] = edges.count;
    const auto offset_of = [&](Position target) {
      const Position offset = count_below(task.targets + edges.begin, edges.count, target);
      if (copy != nullptr) copy[target] = offset;
      return offset;
    };
    fill(offset_of, edges.count);
  }

  __device__ void write_transposed(Sorted sorted) const {
    const Extent edges = task.layout.edges_of(array);
    const TransposeTask own = task.transposes[array.index];
    if (array.part == BlockPart::transposed_offsets) {
      return fill(
          [&](Position source) {
            return count_below(sorted.keys + own.first_place, edges.count, own.first_key + source);
          },
          edges.count);
    }
    fill<Position>([&](Position i) {
      const Position edge = sorted.edges[own.first_place + i];
      return array.part == BlockPart::transposed_edges ? edge : task.targets[edges.begin + edge];
    });
  }
};

template <bool kMayWiden>
__global__ void __launch_bounds__(kBlockThreads)
    write_arrays(const BlockTask* __restrict__ tasks, const FetchTask* __restrict__ fetches,
                 Sorted sorted, const __grid_constant__ Results results) {
  const BlockTask& task = tasks[blockIdx.z];
  const Result result = results[task.gather.result];
  if (blockIdx.y >= task.layout.num_arrays || *task.layout.bytes > result.size_bytes()) return;
  const BlockArray array = task.layout.arrays[blockIdx.y];
  const ArrayWriter writer{task, array, task.layout.extents[array.extent],
                           reinterpret_cast<std::byte*>(result.data()) + array.place};
  switch (array.part) {
    case BlockPart::node:
    case BlockPart::tree:
    case BlockPart::edge:
      return writer.write_ids();
    case BlockPart::node_rows:
    case BlockPart::edge_rows:
      return writer.write_rows<kMayWiden>(fetches);
    case BlockPart::offsets:
      return writer.write_offsets();
    case BlockPart::sources:
      return writer.fill<Position>(
          [&](Position i) { return task.sources[writer.extent.begin + i]; });
    case BlockPart::transposed_offsets:
    case BlockPart::transposed_targets:
    case BlockPart::transposed_edges:
      return writer.write_transposed(sorted);
    case BlockPart::features:
      return writer.find_features(fetches);
  }
}

}  // namespace

void launch_blocks(const BlocksLaunch& blocks, const FetchTask* fetches, const Results& results,
                   ResidentGrid resident, cudaStream_t stream) {
  if (blocks.tasks.empty()) return;
  const BlockTask* const tasks = blocks.tasks.data();
  const auto jobs = static_cast<std::uint32_t>(blocks.tasks.size());
  // The grid is wide enough that one array of each job fills the GPU.
  const std::uint32_t across = divide_up(resident.blocks * kGatherBlocksPerMultiprocessor, jobs);
  place_blocks<<<jobs, 1, 0, stream>>>(tasks);
  list_edges<<<dim3(across, 1, jobs), kBlockThreads, 0, stream>>>(tasks, fetches);
  const EdgeSort& sort = blocks.sort;
  if (sort.places > 0) {
    list_keys<<<dim3(across, blocks.most_transposes, jobs), kBlockThreads, 0, stream>>>(
        tasks, sort.keys[0], sort.edges[0]);
  }
  check_cuda(cudaGetLastError(), "listing the blocks' edges");
  const int side = launch_sort(sort, stream);
  const auto write = blocks.widens ? write_arrays<true> : write_arrays<false>;
  write<<<dim3(across, blocks.most_arrays, jobs), kBlockThreads, 0, stream>>>(
      tasks, fetches, {sort.keys[side], sort.edges[side]}, results);
  check_cuda(cudaGetLastError(), "writing blocks");
}

}  // namespace hopd::kernels
