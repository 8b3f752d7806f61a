// Sorts edges by source, stably, so that a gradient's sum over a source's edges is reproducible.
#include <cub/device/device_radix_sort.cuh>

#include <bit>

#include "kernels/cuda/blocks/blocks.h"

namespace hopd::kernels {
namespace {

// If `scratch` is null, this only sets `bytes`.
int sort_pairs(const EdgeSort& sort, void* scratch, std::size_t& bytes, cudaStream_t stream) {
  cub::DoubleBuffer keys(sort.keys[0], sort.keys[1]);
  cub::DoubleBuffer edges(sort.edges[0], sort.edges[1]);
  const auto bits = static_cast<int>(std::bit_width(sort.key_end));
  check_cuda(
      cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, edges, sort.places, 0, bits, stream),
      "transposing blocks");
  return keys.selector;
}

}  // namespace

std::size_t scratch_bytes(const EdgeSort& sort) {
  std::size_t bytes = 0;
  sort_pairs(sort, nullptr, bytes, nullptr);
  return bytes;
}

int launch_sort(const EdgeSort& sort, cudaStream_t stream) {
  std::size_t bytes = sort.scratch.size();
  return sort.places > 0 ? sort_pairs(sort, sort.scratch.data(), bytes, stream) : 0;
}

}  // namespace hopd::kernels
