// How likely each node is to be in a batch: see rules/hotness.h.
#pragma once

#include <span>
#include <vector>

#include "kernels/rules/csc.h"

namespace hopd::kernels {

// Edges in host memory, in any order. Every id must be below degrees.size().
struct EdgeListView {
  std::span<const NodeId> sources;
  std::span<const NodeId> targets;
  std::span<const ColumnOffset> degrees;  // Each node's in-degree, reverse edges included.
  bool undirected = false;
};

// `chances` gives each node's chance of being a seed. A fanout may be kWholeColumn.
std::vector<float> hotness_on_cpu(const EdgeListView& graph, std::vector<float> chances,
                                  std::span<const std::uint32_t> fanouts);

// The graph must have no overlay.
std::vector<float> hotness_on_cpu(CscView graph, std::vector<float> chances,
                                  std::span<const std::uint32_t> fanouts, std::size_t threads);

// Gives the same bits as hotness_on_cpu, in builds with CUDA only. The edges are copied in pieces,
// so the GPU needs room only for 24 bytes a node.
std::vector<float> hotness_on_gpu(int gpu, const EdgeListView& graph, std::vector<float> chances,
                                  std::span<const std::uint32_t> fanouts);

}  // namespace hopd::kernels
