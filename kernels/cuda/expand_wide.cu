// The rows that `expand` handed over: a block to each large row, and the whole GPU to each hub.
#include "kernels/cuda/common/launch.h"
#include "kernels/cuda/common/runtime.h"
#include "kernels/cuda/common/task_access.cuh"
#include "kernels/cuda/reservoir.cuh"

namespace hopd::kernels {
namespace {

constexpr std::uint32_t kBlocksPerMultiprocessor = 8;

template <class Team, class Task>
__device__ void expand_row(Team team, const Task& task, WideRow row) {
  const Column column = column_of(task, row.position);
  const RowPlan plan = plan_row(task.rule, column.degree);
  const Draws draws = draws_of(task, row.position, column);
  const auto keep = [&](std::uint32_t draw, ColumnOffset offset) {
    record_edge(task, read_edge(task, row.first_edge + draw, row.position, column.begin + offset));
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
    expand_row(BlockTeam{}, task, task.wide.rows[i]);
  }
}

template <class Task>
__global__ void __launch_bounds__(kBlockThreads)
    expand_by_grid(const Task* tasks, std::size_t num_tasks, GridTeam team) {
  for (const Task* task = tasks; task < tasks + num_tasks; ++task) {
    for (std::uint32_t i = 0; i < task->wide.counts[1]; ++i) {
      expand_row(team, *task, task->wide.rows[task->wide.capacity - 1 - i]);
    }
  }
}

}  // namespace

template <class Task>
void launch_expand_wide(const ExpandLaunch<Task>& rows, GridCrew crew, cudaStream_t stream) {
  if (rows.widest_crew == Crew::tile) return;
  const Task* tasks = rows.tasks.data();
  std::size_t num_tasks = rows.tasks.size();
  const std::size_t blocks =
      divide_up<std::size_t>(std::size_t{crew.blocks} * kBlocksPerMultiprocessor, num_tasks);
  expand_by_block<<<grid_for(blocks, rows.tasks), kBlockThreads, 0, stream>>>(tasks);
  check_cuda(cudaGetLastError(), "expanding large rows");
  if (rows.widest_crew != Crew::grid) return;

  GridTeam team{crew.histograms};
  std::array<void*, 3> arguments{static_cast<void*>(&tasks), &num_tasks, &team};
  check_cuda(cudaLaunchCooperativeKernel(reinterpret_cast<const void*>(expand_by_grid<Task>),
                                         crew.blocks, kBlockThreads, arguments.data(), 0, stream),
             "expanding hubs");
}

template void launch_expand_wide(const ExpandLaunch<StepTask>&, GridCrew, cudaStream_t);
template void launch_expand_wide(const ExpandLaunch<PickTask>&, GridCrew, cudaStream_t);

}  // namespace hopd::kernels
