// Expands the targets that were too large for a tile of `expand`, into the places that it reserved:
// a block takes each large target, and the whole GPU each hub. The picks are those of rules/pick.h.
#include "kernels/cuda/common/launch.h"
#include "kernels/cuda/common/runtime.h"
#include "kernels/cuda/common/task_access.cuh"
#include "kernels/cuda/reservoir.cuh"

namespace hopd::kernels {
namespace {

constexpr std::uint32_t kBlocksPerMultiprocessor = 8;

template <class Team, class Task>
__device__ void expand_target(Team team, const Task& task, WideTarget target) {
  const Column column = column_of(task, target.position);
  const PickPlan plan = plan_column(task.rule, column.degree);
  const Draws draws = draws_of(task, target.position, column);
  const auto keep = [&](std::uint32_t draw, ColumnOffset offset) {
    record_edge(task, read_edge(task, target.first_edge + draw, target.position,
                                task.graph.entry(column, offset)));
  };
  if (plan.method == Method::lowest_scores) {
    team_lowest_scores(team, draws, plan.count, keep);
    return;
  }
  const Shuffle shuffle(draws.key, column.degree);
  // The count is within the hop's capacity, below 2^31, so the sum cannot wrap.
  for (std::uint32_t draw = team.rank() * kBlockThreads + threadIdx.x; draw < plan.count;
       draw += team.size() * kBlockThreads) {
    keep(draw, plan.method == Method::shuffle ? shuffle.offset_at(draw)
                                              : draws.pick_independent(plan, draw));
  }
}

template <class Task>
__global__ void __launch_bounds__(kBlockThreads) expand_by_block(const Task* tasks) {
  const Task& task = tasks[blockIdx.y];
  for (std::uint32_t i = blockIdx.x; i < task.wide.counts[0]; i += gridDim.x) {
    expand_target(BlockTeam{}, task, task.wide.targets[i]);
  }
}

template <class Task>
__global__ void __launch_bounds__(kBlockThreads)
    expand_by_grid(const Task* tasks, std::size_t num_tasks, GridTeam team) {
  for (const Task* task = tasks; task < tasks + num_tasks; ++task) {
    for (std::uint32_t i = 0; i < task->wide.counts[1]; ++i) {
      expand_target(team, *task, task->wide.targets[task->wide.capacity - 1 - i]);
    }
  }
}

}  // namespace

template <class Task>
void launch_expand_wide(const ExpandLaunch<Task>& targets, ResidentGrid resident,
                        cudaStream_t stream) {
  if (targets.widest_scope == Scope::tile) return;
  const Task* tasks = targets.tasks.data();
  std::size_t num_tasks = targets.tasks.size();
  const std::size_t blocks =
      divide_up<std::size_t>(std::size_t{resident.blocks} * kBlocksPerMultiprocessor, num_tasks);
  expand_by_block<<<grid_for(blocks, targets.tasks), kBlockThreads, 0, stream>>>(tasks);
  check_cuda(cudaGetLastError(), "expanding large targets");
  if (targets.widest_scope != Scope::grid) return;

  GridTeam team{resident.histograms};
  std::array<void*, 3> arguments{static_cast<void*>(&tasks), &num_tasks, &team};
  check_cuda(
      cudaLaunchCooperativeKernel(reinterpret_cast<const void*>(expand_by_grid<Task>),
                                  resident.blocks, kBlockThreads, arguments.data(), 0, stream),
      "expanding hubs");
}

template void launch_expand_wide(const ExpandLaunch<StepTask>&, ResidentGrid, cudaStream_t);
template void launch_expand_wide(const ExpandLaunch<PickTask>&, ResidentGrid, cudaStream_t);

}  // namespace hopd::kernels
