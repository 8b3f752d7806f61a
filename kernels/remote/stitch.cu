// Checks the edges that ranks sent back, and records them where `expand` would have. A thread takes
// an edge and searches for its target, so a hub is spread like any other work.
#include "kernels/cuda/common/launch.h"
#include "kernels/cuda/common/runtime.h"
#include "kernels/cuda/common/task_access.cuh"

namespace hopd::kernels {
namespace {

__global__ void __launch_bounds__(kBlockThreads) stitch(const RouteTask* __restrict__ tasks) {
  const RouteTask& task = tasks[blockIdx.y];
  const StepTask& step = *task.step;
  const Position edge = blockIdx.x * kBlockThreads + threadIdx.x;
  if (edge >= wanted_by(step).edges_wanted || !step.capacity.holds(wanted_by(step))) return;

  const Range frontier = targets_of(step);
  const Position* const first_edges = task.first_edges;
  // Taking the last match skips targets without edges.
  const Position target =
      last_where(frontier.count, [&](Position i) { return first_edges[i] <= edge; });
  const Route route = task.routes[target];
  const ExchangeBuffer buffer = task.buffers[route.rank];
  const Position at = route.first_edge + (edge - first_edges[target]);
  PickedEdge picked{buffer.sources[at], buffer.edge_ids != nullptr ? buffer.edge_ids[at] : 0,
                    frontier.begin + target, first_edge_of(step) + edge};
  const bool gap =
      picked.source == kNone && buffer.unanswered != nullptr && *buffer.unanswered == 0;
  if (!gap && (picked.source >= step.num_sources || picked.id >= task.part.edge_id_end)) {
    *task.failed_rank = route.rank;
    picked.source = picked.id = 0;
  }
  record_edge(step, picked);
}

}  // namespace

void launch_stitch(const RouteLaunch& hop, cudaStream_t stream) {
  if (hop.tasks.empty()) return;
  const dim3 grid = grid_for(divide_up(hop.most_edges, kBlockThreads), hop.tasks);
  stitch<<<grid, kBlockThreads, 0, stream>>>(hop.tasks.data());
  check_cuda(cudaGetLastError(), "stitching a hop");
}

}  // namespace hopd::kernels
