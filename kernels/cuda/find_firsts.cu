// Sorts a hop's picks into buckets, and finds each source's first occurrence: see buckets.h.
#include "kernels/cuda/common/chained_launch.cuh"
#include "kernels/cuda/common/launch.h"
#include "kernels/cuda/common/occupancy.cuh"
#include "kernels/cuda/common/runtime.h"
#include "kernels/cuda/common/sort_tile.cuh"
#include "kernels/cuda/common/task_access.cuh"

namespace hopd::kernels {
namespace {

// A tile that the step has no picks for is left empty.
template <bool kPlain>
__global__ void __launch_bounds__(kTileThreads, resident_blocks(kTileThreads, kPlain ? 3 : 2))
    sort_picks(const StepTask* __restrict__ tasks) {
  await_earlier_kernel();
  const StepTask& task = tasks[blockIdx.y];
  if (blockIdx.x >= tiles_of(task.capacity) || task.keeps_repeats) return;
  JobTask job = task.job;
  if constexpr (kPlain) as_plain(job);
  const Range picks = tile_of_picks(task, blockIdx.x);
  sort_tile(job.buckets, task.first_tile + blockIdx.x, job.num_seeds + picks.begin, picks.count,
            task.first_source, [&](std::uint32_t at) {
              const NodeId source = job.sources[picks.begin + at];
              const Position tree =
                  job.trees != nullptr ? job.trees[job.targets[picks.begin + at]] : 0;
              return Occurrence{source, tree};
            });
}

// A hash table. Each slot keeps its key's least occurrence, whatever order the threads arrive in.
template <class Key>
struct Table {
  static constexpr std::uint32_t kSlots = table_slots(sizeof(Key) > sizeof(NodeId));
  static constexpr Key kNoKey = ~Key{0};
  static constexpr std::uint32_t kMostProbes = 128;

  // Double hashing, since a block waits for its longest probe. The hashes differ from the bucket's,
  // whose bits all the keys of a table share.
  struct Probe {
    __device__ explicit Probe(Key key) {
      const NodeId hash =
          static_cast<NodeId>(key + (TreeKey{key} >> 32) * 0x846ca68bU) * 0x2c1b3c6dU;
      slot = __umulhi(hash, kSlots);
      stride = 1 + __umulhi(hash * 0x297a2d39U, kSlots - 1);
    }
    __device__ void advance() { slot = min(slot + stride, slot + stride - kSlots); }

    std::uint32_t slot;
    std::uint32_t stride;
  };

  // Returns the key's slot, or kNone if the table is too crowded.
  __device__ std::uint32_t claim(Key key) {
    Probe probe(key);
#pragma unroll 1
    for (std::uint32_t tried = 0; tried < kMostProbes; ++tried, probe.advance()) {
      const Key found = atomicCAS(keys + probe.slot, kNoKey, key);
      if (found == kNoKey || found == key) return probe.slot;
    }
    return kNone;
  }

  __device__ std::uint32_t first_of(Key key) const {
    Probe probe(key);
#pragma unroll 1
    for (std::uint32_t tried = 0; tried < kMostProbes && keys[probe.slot] != kNoKey;
         ++tried, probe.advance()) {
      if (keys[probe.slot] == key) return firsts[probe.slot];
    }
    return kNone;
  }

  Key keys[kSlots];
  std::uint32_t firsts[kSlots];
};

// The block's runs (its buckets' entries in a tile) from consecutive tiles, laid end to end. No run
// is split, so every earlier occurrence is in this batch or an earlier one.
struct Batch {
  // Describes 32 places: the run that holds the first, and a bit for each later place that starts
  // one.
  struct Stretch {
    std::uint32_t first_run;
    std::uint32_t beginnings;
  };
  alignas(8) Stretch stretches[kTileOccurrences / kWarpThreads];
  std::uint32_t shift[kTileThreads];  // By run: from a batch place to a Buckets index.
  std::uint32_t size;
  TileScan::TempStorage scan;

  // Fills the batch from `first_tile` on. Returns how many tiles it took, at least one.
  __device__ std::uint32_t take_from(const FindTask& task, std::uint32_t first_tile) {
    const Buckets& buckets = task.buckets;
    const std::uint32_t tile = first_tile + threadIdx.x;
    const std::uint32_t bucket = blockIdx.x * task.buckets_a_block;
    std::uint32_t begin = 0;
    std::uint32_t count = 0;
    std::uint32_t start = 0;
    if (tile < task.tile_end) {
      const std::uint16_t* const bounds =
          buckets.bounds + std::uint64_t{tile} * (buckets.count + 1);
      begin = bounds[bucket];
      count = bounds[min(bucket + task.buckets_a_block, buckets.count)] - begin;
      start = buckets.tile_starts[tile];
    }
    if (threadIdx.x < kTileOccurrences / kWarpThreads) stretches[threadIdx.x].beginnings = 0;
    __syncthreads();

    // One scan counts the places in the low bits, and the runs that are not empty in the high.
    constexpr int kPlaceBits = 22;
    std::uint32_t before = 0;
    TileScan(scan).ExclusiveSum(count | (min(count, 1U) << kPlaceBits), before);
    const std::uint32_t place = before & ((1U << kPlaceBits) - 1);
    const bool fits = tile < task.tile_end && place + count <= kTileOccurrences;
    if (fits && count > 0) add_run(before >> kPlaceBits, place, place + count, start + begin);
    const std::uint32_t taken = __syncthreads_count(fits ? 1 : 0);
    if (threadIdx.x == taken - 1) size = place + count;
    __syncthreads();
    return taken;
  }

  __device__ void add_run(std::uint32_t run, std::uint32_t begin, std::uint32_t end,
                          std::uint32_t in_buckets) {
    shift[run] = in_buckets - begin;
    atomicOr(&stretches[begin / kWarpThreads].beginnings, (1U << (begin % kWarpThreads)) & ~1U);
#pragma unroll 1
    for (std::uint32_t i = divide_up(begin, kWarpThreads); i * kWarpThreads < end; ++i) {
      stretches[i].first_run = run;
    }
  }

  // The index in Buckets of the calling thread's i-th place, or kNone past the batch's end.
  __device__ std::uint32_t in_buckets(std::uint32_t i) const {
    if (static_cast<int>(threadIdx.x) >= static_cast<int>(size - i * kTileThreads)) return kNone;
    const Stretch stretch =
        (stretches + threadIdx.x / kWarpThreads)[i * kTileThreads / kWarpThreads];
    const std::uint32_t later = kWarpThreads - 1 - threadIdx.x % kWarpThreads;
    return shift[stretch.first_run + __popc(stretch.beginnings << later)] + threadIdx.x +
           i * kTileThreads;
  }
};

// Finds the first occurrences for this pass's share of the keys. Returns false if the table filled.
template <class Key>
__device__ bool take_pass(const FindTask& task, Table<Key>& table, Batch& batch, std::uint32_t pass,
                          std::uint32_t passes) {
  const Buckets& buckets = task.buckets;
  const std::uint32_t hop_start = buckets.tile_starts[task.first_tile];
  auto* const words = reinterpret_cast<uint4*>(&table);
  for (std::uint32_t i = threadIdx.x; i < kTableBytes / sizeof(uint4); i += kTileThreads)
    words[i] = {kNone, kNone, kNone, kNone};

  for (std::uint32_t tile = 0; tile < task.tile_end;) {
    tile += batch.take_from(task, tile);
    Key keys[kThreadOccurrences]{};
    std::uint32_t at[kThreadOccurrences];
    std::uint32_t found[kThreadOccurrences]{};  // The key's `ways_back` entry, and later its slot.
#pragma unroll
    for (std::uint32_t i = 0; i < kThreadOccurrences; ++i) {
      at[i] = batch.in_buckets(i);
      if (at[i] == kNone) continue;
      keys[i] = __ldg(buckets.nodes + at[i]);
      if constexpr (sizeof(Key) > sizeof(NodeId))
        keys[i] = tree_key(__ldg(buckets.trees + at[i]), keys[i]);
      found[i] = __ldg(buckets.ways_back + at[i]);
    }
    bool full = false;
#pragma unroll
    for (std::uint32_t i = 0; i < kThreadOccurrences; ++i) {
      if (i * kTileThreads >= batch.size) break;
      if (passes > 1 && at[i] != kNone && random_below(keys[i], passes, passes) != pass)
        at[i] = kNone;
      const bool enters = at[i] < task.entered_end;
      const std::uint32_t slot = enters ? table.claim(keys[i]) : kNone;
      // Without this the lanes stay diverged after their probes.
      __syncwarp();
      if (slot != kNone) atomicMin(table.firsts + slot, at[i] + found[i]);
      full |= enters && slot == kNone;
      found[i] = slot;
    }
    if (__syncthreads_or(full ? 1 : 0) != 0) return false;
#pragma unroll
    for (std::uint32_t i = 0; i < kThreadOccurrences; ++i) {
      if (at[i] == kNone || at[i] < hop_start) continue;
      buckets.firsts[at[i]] =
          at[i] < task.entered_end ? table.firsts[found[i]] : table.first_of(keys[i]);
    }
  }
  __syncthreads();
  return true;
}

template <class Key>
__device__ void take_passes(const FindTask& task, Table<Key>& table, Batch& batch) {
  for (std::uint32_t pass = 0, passes = task.passes; pass < passes;) {
    const bool fitted = take_pass(task, table, batch, pass, passes);
    pass = fitted ? pass + 1 : 0;
    passes *= fitted ? 1 : 2;
  }
}

template <bool kPlain>
__global__ void __launch_bounds__(kTileThreads, resident_blocks(kTileThreads, 3))
    find_firsts(const FindTask* __restrict__ tasks) {
  __shared__ union alignas(uint4) {
    Table<NodeId> nodes;
    Table<TreeKey> trees;
  } table;
  __shared__ Batch batch;
  await_earlier_kernel();
  FindTask task = tasks[blockIdx.y];
  if constexpr (kPlain) task.entered_end = kNone;
  if (blockIdx.x * task.buckets_a_block >= task.buckets.count) return;
  if (kPlain || task.buckets.trees == nullptr) {
    take_passes(task, table.nodes, batch);
  } else {
    take_passes(task, table.trees, batch);
  }
}

}  // namespace

void launch_find_firsts(const HopLaunch& hop, cudaStream_t stream) {
  const auto& steps = hop.expand.tasks;
  if (hop.finds.empty()) return;
  const auto sort = hop.expand.plain ? sort_picks<true> : sort_picks<false>;
  launch_chained(sort, grid_for(hop.pick_tiles, steps), kTileThreads, stream, steps.data());
  const auto find = hop.expand.plain ? find_firsts<true> : find_firsts<false>;
  launch_chained(find, grid_for(hop.find_blocks, hop.finds), kTileThreads, stream,
                 hop.finds.data());
  check_cuda(cudaGetLastError(), "finding repeated nodes");
}

}  // namespace hopd::kernels
