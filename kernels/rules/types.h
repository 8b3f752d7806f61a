#pragma once

#include <cstdint>

#ifdef __CUDACC__
#define HOPD_HOST_DEVICE __host__ __device__
#else
#define HOPD_HOST_DEVICE
#endif

namespace hopd::kernels {

using NodeId = std::uint32_t;
using EdgeOffset = std::uint64_t;    // An index into a graph's edge arrays.
using ColumnOffset = std::uint32_t;  // An index into one column.
using Position = std::uint32_t;      // An index into a sample's nodes or edges.

// No graph has this node, and no sample this position.
inline constexpr std::uint32_t kNone = 0xffffffff;

// The most seeds and edges together in a job. The top bit of a position stays free for a flag.
inline constexpr std::uint64_t kMaxJobSize = 0x7fffffff;

// An integer that sorts as the graph's times do, whether those are integers or floats.
using Time = std::int64_t;

// One word of a bitmap over nodes, with the count of marked nodes before it: see place_among.
struct HeldWord {
  std::uint32_t bits;
  std::uint32_t marked_before;
};

HOPD_HOST_DEVICE inline std::uint32_t count_bits(std::uint32_t bits) {
#ifdef __CUDA_ARCH__
  return __popc(bits);
#else
  return __builtin_popcount(bits);
#endif
}

// How many marked nodes come before `node`, or kNone if it is not marked itself.
HOPD_HOST_DEVICE inline std::uint32_t place_among(const HeldWord* marked, std::uint64_t node) {
  const HeldWord word = marked[node / 32];
  const std::uint32_t bit = 1U << (node % 32);
  return (word.bits & bit) != 0 ? word.marked_before + count_bits(word.bits & (bit - 1)) : kNone;
}

// Binary search: the last i in [0, count) that `holds`, or 0. `holds` must be true, then false.
template <class Holds>
HOPD_HOST_DEVICE std::uint32_t last_where(std::uint32_t count, Holds holds) {
  std::uint32_t first = 0;
  while (count > 1) {
    const std::uint32_t half = count / 2;
    if (holds(first + half)) first += half;
    count -= half;
  }
  return first;
}

template <class T>
HOPD_HOST_DEVICE constexpr T divide_up(T value, T divisor) {
  return (value + divisor - 1) / divisor;
}

template <class T>
HOPD_HOST_DEVICE constexpr T round_up(T value, T multiple) {
  return divide_up(value, multiple) * multiple;
}

}  // namespace hopd::kernels
