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

struct Column {
  EdgeOffset begin;
  ColumnOffset degree;
};

// Borrowed, from host or GPU memory. Kernels take it by value.
struct CscView {
  const EdgeOffset* offsets;
  const NodeId* sources;
  const EdgeOffset* edge_ids;  // Null when each edge's id is its place in `sources`.
  NodeId num_nodes;
  ColumnOffset max_degree;

  HOPD_HOST_DEVICE Column column(NodeId node) const {
    const EdgeOffset begin = offsets[node];
    return {begin, static_cast<ColumnOffset>(offsets[node + EdgeOffset{1}] - begin)};
  }

  HOPD_HOST_DEVICE EdgeOffset edge_id(EdgeOffset entry) const {
    return edge_ids != nullptr ? edge_ids[entry] : entry;
  }
};

template <class T>
HOPD_HOST_DEVICE constexpr T divide_up(T value, T divisor) {
  return (value + divisor - 1) / divisor;
}

template <class T>
HOPD_HOST_DEVICE constexpr T round_up(T value, T multiple) {
  return divide_up(value, multiple) * multiple;
}

}  // namespace hopd::kernels
