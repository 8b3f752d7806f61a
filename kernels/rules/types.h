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

// A job's seeds and edges together. The top bit of a position stays free for a flag.
inline constexpr std::uint64_t kMaxJobSize = 0x7fffffff;

// Orders as the graph's times do, whether those are integers or floats.
using Time = std::int64_t;

struct Column {
  EdgeOffset begin;
  ColumnOffset degree;
};

// One relation, borrowed from host or GPU memory. Kernels take it by value. Each type numbers its
// nodes from 0.
struct CscView {
  const EdgeOffset* offsets;
  const NodeId* sources;
  const EdgeOffset* edge_ids;  // Null when each edge's id is its place in `sources`.
  NodeId num_nodes;            // Of the targets' type.
  ColumnOffset max_degree;

  // One for each of `sources`, or null. See weights.h. Times rise within a column.
  const std::uint32_t* log_weights;
  const std::uint64_t* weight_sums;
  const Time* times;

  HOPD_HOST_DEVICE Column column(NodeId node) const {
    const EdgeOffset begin = offsets[node];
    return {begin, static_cast<ColumnOffset>(offsets[node + EdgeOffset{1}] - begin)};
  }

  HOPD_HOST_DEVICE EdgeOffset edge_id(EdgeOffset entry) const {
    return edge_ids != nullptr ? edge_ids[entry] : entry;
  }
};

// The last i in [0, count) for which `holds`, or 0. It must hold for no i after one where it fails.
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
