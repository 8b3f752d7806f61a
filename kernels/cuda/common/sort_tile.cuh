// Sorts one tile of occurrences into buckets: see buckets.h.
#pragma once

#include <cub/block/block_scan.cuh>

#include "kernels/cuda/common/buckets.h"
#include "kernels/rules/node_hash.h"

namespace hopd::kernels {

using TileScan = cub::BlockScan<std::uint32_t, kTileThreads, cub::BLOCK_SCAN_WARP_SCANS>;

struct Occurrence {
  NodeId node;  // kNone for a gap.
  Position tree;
};

// Replaces each count by the sum of those before it.
__device__ inline void scan_in_place(std::uint32_t* counts, std::uint32_t size) {
  __shared__ TileScan::TempStorage scan;
  const std::uint32_t each = divide_up(size, kTileThreads);
  const std::uint32_t begin = threadIdx.x * each;
  const std::uint32_t end = min(begin + each, size);
  std::uint32_t sum = 0;
  for (std::uint32_t i = begin; i < end; ++i) sum += counts[i];
  TileScan(scan).ExclusiveSum(sum, sum);
  for (std::uint32_t i = begin; i < end; ++i) {
    const std::uint32_t count = counts[i];
    counts[i] = sum;
    sum += count;
  }
}

// A whole block calls this for the `size` occurrences from `start` on. read(i) gives the i-th, and
// `first` is added to its node. The order within a bucket depends on timing, but no result does.
template <class Read>
__device__ void sort_tile(Buckets buckets, std::uint32_t tile, std::uint32_t start,
                          std::uint32_t size, NodeId first, Read read) {
  __shared__ std::uint32_t begins[kMostBuckets];
  __shared__ std::uint32_t sorted[kTileOccurrences];
  __shared__ std::int16_t ways_back[kTileOccurrences];
  const auto for_each_own = [&](auto visit) {
#pragma unroll
    for (std::uint32_t i = 0; i < kThreadOccurrences; ++i) {
      if (const std::uint32_t at = i * kTileThreads + threadIdx.x; at < size) visit(i, at);
    }
  };
  if (threadIdx.x == 0) buckets.tile_starts[tile] = start;
  std::uint16_t* const bounds = buckets.bounds + std::uint64_t{tile} * (buckets.count + 1);
  if (size == 0) {
    for (std::uint32_t i = threadIdx.x; i <= buckets.count; i += kTileThreads) bounds[i] = 0;
    return;
  }
  Occurrence own[kThreadOccurrences]{};
  for_each_own([&](std::uint32_t i, std::uint32_t at) { own[i] = read(at); });
  for (std::uint32_t i = threadIdx.x; i <= buckets.count; i += kTileThreads) begins[i] = 0;
  __syncthreads();

  // Holds bucket << 16 | rank in the bucket at first, and after the scan the sorted place.
  std::uint32_t to[kThreadOccurrences];
  for_each_own([&](std::uint32_t i, std::uint32_t /*at*/) {
    if (own[i].node != kNone) own[i].node += first;
    const std::uint32_t bucket = own[i].node == kNone
                                     ? buckets.count
                                     : home_slot(tree_key(own[i].tree, own[i].node), buckets.count);
    to[i] = bucket << 16 | atomicAdd(begins + bucket, 1);
  });
  __syncthreads();
  scan_in_place(begins, buckets.count + 1);
  __syncthreads();
  for_each_own([&](std::uint32_t i, std::uint32_t at) {
    to[i] = begins[to[i] >> 16] + (to[i] & 0xffff);
    sorted[to[i]] = own[i].node;
    ways_back[to[i]] = static_cast<std::int16_t>(at - to[i]);
  });
  __syncthreads();

  for (std::uint32_t i = threadIdx.x; i <= buckets.count; i += kTileThreads) bounds[i] = begins[i];
  for_each_own([&](std::uint32_t /*i*/, std::uint32_t at) {
    buckets.nodes[start + at] = sorted[at];
    buckets.ways_back[start + at] = ways_back[at];
    if (sorted[at] == kNone) buckets.firsts[start + at] = kNone;
  });
  if (buckets.trees == nullptr) return;
  __syncthreads();
  for_each_own([&](std::uint32_t i, std::uint32_t /*at*/) { sorted[to[i]] = own[i].tree; });
  __syncthreads();
  for_each_own(
      [&](std::uint32_t /*i*/, std::uint32_t at) { buckets.trees[start + at] = sorted[at]; });
}

}  // namespace hopd::kernels
