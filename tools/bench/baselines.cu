#include <cub/device/device_scan.cuh>
#include <curand_kernel.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <memory>
#include <vector>

#include "kernels/cuda/common/runtime.h"
#include "kernels/rules/random.h"
#include "tools/bench/baselines.h"
#include "tools/bench/standard_job.h"

namespace hopd::bench {
namespace {

using kernels::check_cuda;
using Word = unsigned long long;  // What CUDA's 64-bit atomics take.

constexpr unsigned kThreads = 256;
constexpr unsigned kTargetThreads = 128;
constexpr Word kFreeKey = ~Word{0};
constexpr std::size_t kScanBytes = 1 << 20;

std::size_t most_nodes(const JobShape& shape) {
  std::size_t rows = shape.seeds;
  std::size_t nodes = rows;
  for (const std::int64_t fanout : shape.fanouts) nodes += rows *= fanout;
  return nodes;
}

template <class T>
class GpuArray {
 public:
  GpuArray(int gpu, std::size_t size) : buffer_(gpu, size * sizeof(T)) {}
  GpuArray(int gpu, std::span<const T> values, bool pinned = false)
      : buffer_(pinned ? kernels::DeviceBuffer() : kernels::upload(gpu, std::as_bytes(values))),
        pinned_(pinned ? kernels::PinnedBuffer(gpu, values.size_bytes())
                       : kernels::PinnedBuffer()) {
    if (pinned) std::ranges::copy(values, get());
  }
  T* get() const {
    return reinterpret_cast<T*>(pinned_.size() > 0 ? pinned_.data() : buffer_.data());
  }

 private:
  kernels::DeviceBuffer buffer_;
  kernels::PinnedBuffer pinned_;
};

template <class T>
T read_back(const T* value) {
  T copy{};
  check_cuda(cudaMemcpy(&copy, value, sizeof copy, cudaMemcpyDeviceToHost), "reading a size");
  return copy;
}

unsigned blocks_for(std::int64_t threads) { return static_cast<unsigned>(threads / kThreads + 1); }

__device__ std::int64_t thread_index() {
  return std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

struct WideCsc {
  const std::int64_t* offsets;
  const std::int64_t* sources;
};

struct EdgeOutput {
  std::int64_t* row;
  std::int64_t* col;
  std::int64_t* edge;
};

struct HashTable {
  Word* keys;
  int* positions;
  std::int64_t* nodes;
  int* num_nodes;
  unsigned mask;

  __device__ unsigned home(Word key) const { return kernels::random_bits(key, 0) & mask; }
};

// Writes one more count than there are targets, so that the scan ends with the total.
__global__ void count_picks(WideCsc graph, const std::int64_t* frontier, std::int64_t rows,
                            std::int64_t fanout, std::int64_t* counts) {
  const std::int64_t row = thread_index();
  if (row == rows) counts[row] = 0;
  if (row >= rows) return;
  counts[row] = min(fanout, graph.offsets[frontier[row] + 1] - graph.offsets[frontier[row]]);
}

// Algorithm R: entry i replaces a random one of i + 1 places, and the latest entry wins a place.
__global__ void fill_reservoirs(WideCsc graph, const std::int64_t* nodes, std::int64_t first_target,
                                int fanout, const std::int64_t* starts, EdgeOutput out, Word seed) {
  const std::int64_t target = first_target + blockIdx.x;
  const std::int64_t column = graph.offsets[nodes[target]];
  const auto degree = static_cast<int>(graph.offsets[nodes[target] + 1] - column);
  const std::int64_t start = starts[blockIdx.x];
  std::int64_t* const places = out.edge + start;
  const int kept = min(fanout, degree);
  const auto thread = static_cast<int>(threadIdx.x);

  curandStatePhilox4_32_10_t random;
  curand_init(seed * gridDim.x + blockIdx.x, threadIdx.x, 0, &random);
  if (thread < kept) places[thread] = thread;
  __syncthreads();
  for (int entry = fanout + thread; entry < degree; entry += kTargetThreads) {
    const auto place = static_cast<int>(curand(&random) % (entry + 1));
    if (place < fanout) atomicMax(reinterpret_cast<Word*>(places + place), Word(entry));
  }
  __syncthreads();
  if (thread >= kept) return;
  const std::int64_t edge = places[thread] += column;
  out.row[start + thread] = graph.sources[edge];
  out.col[start + thread] = target;
}

__global__ void insert_nodes(HashTable table, const std::int64_t* ids, std::int64_t count) {
  if (thread_index() >= count) return;
  const auto id = static_cast<Word>(ids[thread_index()]);
  unsigned slot = table.home(id);
  Word found = atomicCAS(table.keys + slot, kFreeKey, id);
  while (found != kFreeKey && found != id) {
    slot = (slot + 1) & table.mask;
    found = atomicCAS(table.keys + slot, kFreeKey, id);
  }
  if (found == id) return;
  const int position = table.positions[slot] = atomicAdd(table.num_nodes, 1);
  table.nodes[position] = static_cast<std::int64_t>(id);
}

__global__ void relabel(HashTable table, std::int64_t* ids, std::int64_t count) {
  if (thread_index() >= count) return;
  const auto id = static_cast<Word>(ids[thread_index()]);
  unsigned slot = table.home(id);
  while (table.keys[slot] != id) slot = (slot + 1) & table.mask;
  ids[thread_index()] = table.positions[slot];
}

std::vector<std::int64_t> widened(IdView ids) {
  std::vector<std::int64_t> wide(ids.size());
  for (std::size_t i = 0; i < wide.size(); ++i) wide[i] = ids[i];
  return wide;
}

class Classic {
 public:
  Classic(int gpu, const Csc& graph, std::span<const std::int64_t> seeds, JobShape shape,
          bool pinned)
      : gpu_(gpu),
        shape_(std::move(shape)),
        batches_(seeds.size() / shape_.seeds),
        offsets_(gpu, graph.offsets),
        sources_(gpu, widened(graph.sources), pinned),
        seeds_(gpu, seeds) {}

  std::int64_t run(std::uint64_t batch) const {
    const WideCsc graph{offsets_.get(), sources_.get()};
    const HashTable table{keys_.get(), positions_.get(), nodes_.get(), num_nodes_.get(),
                          slots_ - 1};
    const auto seeds = static_cast<std::int64_t>(shape_.seeds);
    cudaMemsetAsync(table.keys, 0xff, slots_ * sizeof(Word));
    cudaMemsetAsync(table.num_nodes, 0, sizeof(int));
    insert_nodes<<<blocks_for(seeds), kThreads>>>(table, seeds_.get() + batch % batches_ * seeds,
                                                  seeds);

    std::int64_t expanded = 0;
    std::int64_t nodes = seeds;
    std::int64_t edges = 0;
    for (const std::int64_t fanout : shape_.fanouts) {
      const auto rows = static_cast<int>(nodes - expanded);
      if (rows == 0) break;
      count_picks<<<blocks_for(rows), kThreads>>>(graph, table.nodes + expanded, rows, fanout,
                                                  counts_.get());
      std::size_t scan_bytes = kScanBytes;
      cub::DeviceScan::ExclusiveSum(scan_.get(), scan_bytes, counts_.get(), starts_.get(),
                                    rows + 1);
      const std::int64_t drawn = read_back(starts_.get() + rows);

      const EdgeOutput out{row_.get() + edges, col_.get() + edges, edge_.get() + edges};
      fill_reservoirs<<<rows, kTargetThreads>>>(
          graph, table.nodes, expanded, static_cast<int>(fanout), starts_.get(), out, batch + 1);
      insert_nodes<<<blocks_for(drawn), kThreads>>>(table, out.row, drawn);
      relabel<<<blocks_for(drawn), kThreads>>>(table, out.row, drawn);
      edges += drawn;
      expanded = nodes;
      nodes = read_back(table.num_nodes);
    }
    check_cuda(cudaGetLastError(), "running the classic design");
    return edges;
  }

 private:
  int gpu_;
  JobShape shape_;
  unsigned slots_ = std::bit_ceil(static_cast<unsigned>(2 * most_nodes(shape_)));
  std::size_t batches_;
  GpuArray<std::int64_t> offsets_;
  GpuArray<std::int64_t> sources_;
  GpuArray<std::int64_t> seeds_;
  GpuArray<std::int64_t> nodes_{gpu_, most_nodes(shape_)};
  GpuArray<std::int64_t> counts_{gpu_, most_nodes(shape_)};
  GpuArray<std::int64_t> starts_{gpu_, most_nodes(shape_)};
  GpuArray<std::int64_t> row_{gpu_, most_nodes(shape_)};
  GpuArray<std::int64_t> col_{gpu_, most_nodes(shape_)};
  GpuArray<std::int64_t> edge_{gpu_, most_nodes(shape_)};
  GpuArray<Word> keys_{gpu_, slots_};
  GpuArray<int> positions_{gpu_, slots_};
  GpuArray<int> num_nodes_{gpu_, 1};
  GpuArray<std::byte> scan_{gpu_, kScanBytes};
};

// As in the last hop, five neighbouring threads read from one short stretch of the graph.
__global__ void read_and_write(const std::uint32_t* sources, std::uint64_t graph_edges,
                               std::int64_t nodes, std::int64_t edges, std::int64_t* out,
                               Word key) {
  constexpr std::uint64_t kStretch = 128;
  for (std::int64_t i = thread_index(); i < edges; i += std::int64_t{gridDim.x} * kThreads) {
    const std::int64_t row = i / 5;
    const std::uint64_t entry = __umul64hi(kernels::random_bits(key, row), graph_edges - kStretch) +
                                kernels::random_bits(~key, i) % kStretch;
    const std::uint32_t source = sources[entry];
    out[i] = source;
    out[edges + i] = row;
    out[2 * edges + i] = static_cast<std::int64_t>(entry);
    if (i < nodes) out[3 * edges + i] = source;
  }
}

__global__ void compute(float* values) {
  float value = values[thread_index()];
  for (int i = 0; i < 6000; ++i) value = fmaf(value, 0.9999F, 1);
  values[thread_index()] = value;
}

unsigned blocks_to_fill(int gpu) { return 8 * kernels::multiprocessors(gpu); }

}  // namespace

Baseline make_classic(int gpu, const Csc& graph, std::span<const std::int64_t> seeds,
                      const JobShape& shape, bool pinned) {
  return [classic = std::make_shared<Classic>(gpu, graph, seeds, shape, pinned)](
             std::uint64_t batch) { return classic->run(batch); };
}

Baseline make_floor(int gpu, const Csc& graph, std::int64_t nodes, std::int64_t edges) {
  const std::span ids(static_cast<const std::uint32_t*>(graph.sources.data()),
                      graph.sources.size());
  const auto sources = std::make_shared<GpuArray<std::uint32_t>>(gpu, ids);
  const auto out = std::make_shared<GpuArray<std::int64_t>>(gpu, 4 * kFloorBatches * edges);
  return [=, blocks = 8 * blocks_to_fill(gpu)](std::uint64_t n) {
    read_and_write<<<blocks, kThreads>>>(sources->get(), ids.size(), kFloorBatches * nodes,
                                         kFloorBatches * edges, out->get(),
                                         kernels::random_bits(n, 0));
    check_cuda(cudaDeviceSynchronize(), "running the floor");
    return edges;
  };
}

double copy_bandwidth(int gpu) {
  constexpr std::size_t kBytes = std::size_t{1} << 30;
  constexpr int kCopies = 20;
  const GpuArray<std::byte> memory(gpu, 2 * kBytes);
  std::chrono::duration<double> best = std::chrono::hours(1);
  for (int attempt = 0; attempt < 3; ++attempt) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < kCopies; ++i) {
      cudaMemcpyAsync(memory.get(), memory.get() + kBytes, kBytes, cudaMemcpyDeviceToDevice);
    }
    check_cuda(cudaDeviceSynchronize(), "copying");
    best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
  }
  return 2.0 * kBytes * kCopies / best.count();
}

std::function<void()> make_busy_step(int gpu) {
  const unsigned blocks = blocks_to_fill(gpu);
  const auto values = std::make_shared<GpuArray<float>>(gpu, std::size_t{blocks} * kThreads);
  return [=] {
    for (int i = 0; i < 100; ++i) compute<<<blocks, kThreads>>>(values->get());
    check_cuda(cudaDeviceSynchronize(), "keeping the GPU busy");
  };
}

}  // namespace hopd::bench
