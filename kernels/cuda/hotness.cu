#include <algorithm>

#include "kernels/cuda/common/runtime.h"
#include "kernels/cuda/common/tasks.h"
#include "kernels/hotness.h"
#include "kernels/rules/hotness.h"

namespace hopd::kernels {
namespace {

constexpr std::size_t kPieceEdges = std::size_t{1} << 22;

struct NodeArrays {
  float* chances;
  const ColumnOffset* degrees;
  Hazard* hazards;
  Hazard* sums;
  std::size_t size;
};

__device__ std::size_t thread_index() {
  return std::size_t{blockIdx.x} * kBlockThreads + threadIdx.x;
}

__global__ void begin_hop(NodeArrays nodes, std::uint32_t fanout) {
  const std::size_t node = thread_index();
  if (node >= nodes.size) return;
  nodes.hazards[node] = edge_hazard(nodes.chances[node], nodes.degrees[node], fanout);
  nodes.sums[node] = 0;
}

__global__ void spread(NodeArrays nodes, const NodeId* sources, const NodeId* targets,
                       std::size_t edges, bool undirected) {
  const std::size_t edge = thread_index();
  if (edge >= edges) return;
  spread_over_edge(sources[edge], targets[edge], undirected, nodes.hazards,
                   [&](NodeId node, Hazard hazard) {
                     if (hazard != 0) atomicAdd(nodes.sums + node, hazard);
                   });
}

__global__ void end_hop(NodeArrays nodes) {
  const std::size_t node = thread_index();
  if (node < nodes.size) nodes.chances[node] = chance_after(nodes.chances[node], nodes.sums[node]);
}

unsigned blocks_for(std::size_t threads) {
  return static_cast<unsigned>(divide_up<std::size_t>(threads, kBlockThreads));
}

}  // namespace

std::vector<float> hotness_on_gpu(int gpu, const EdgeListView& graph, std::vector<float> chances,
                                  std::span<const std::uint32_t> fanouts) {
  if (chances.empty()) return chances;
  const Stream stream(gpu);
  const DeviceBuffer on_gpu = upload(gpu, std::as_bytes(std::span(chances)));
  const DeviceBuffer degrees = upload(gpu, std::as_bytes(graph.degrees));
  const DeviceBuffer hazards(gpu, 2 * chances.size() * sizeof(Hazard));
  const DeviceBuffer piece(gpu, 2 * kPieceEdges * sizeof(NodeId));
  const NodeArrays nodes{on_gpu.as<float>(), degrees.as<ColumnOffset>(), hazards.as<Hazard>(),
                         hazards.as<Hazard>() + chances.size(), chances.size()};
  auto* const sources = piece.as<NodeId>();
  auto* const targets = sources + kPieceEdges;

  for (const std::uint32_t fanout : fanouts) {
    begin_hop<<<blocks_for(nodes.size), kBlockThreads, 0, stream.get()>>>(nodes, fanout);
    for (std::size_t first = 0; first < graph.sources.size(); first += kPieceEdges) {
      const std::size_t edges = std::min(kPieceEdges, graph.sources.size() - first);
      stream.copy(std::as_bytes(graph.sources.subspan(first, edges)), sources);
      stream.copy(std::as_bytes(graph.targets.subspan(first, edges)), targets);
      spread<<<blocks_for(edges), kBlockThreads, 0, stream.get()>>>(nodes, sources, targets, edges,
                                                                    graph.undirected);
    }
    end_hop<<<blocks_for(nodes.size), kBlockThreads, 0, stream.get()>>>(nodes);
    check_cuda(cudaGetLastError(), "computing hotness");
  }
  stream.copy({on_gpu.data(), on_gpu.size()}, chances.data());
  stream.wait();
  return chances;
}

}  // namespace hopd::kernels
