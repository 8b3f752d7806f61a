#include "kernels/remote/cuda_fetcher.h"

#include <algorithm>

namespace hopd::kernels {

CudaFetcher::Plan CudaFetcher::plan_lists(std::span<const Job* const> jobs,
                                          std::span<const PoolPlan> pools, Regions& memory) const {
  const std::size_t entries = pools.size() * ranks_;
  Plan plan{.tally = memory.stage(std::vector<Position>(entries)),
            .buffers_on_gpu = memory.scratch.take<RowBuffer>(entries),
            .demands = memory.io.take<Position>(entries),
            .buffers = memory.io.take<RowBuffer>(entries)};
  // The kernels that gather find a list's task by its number, counted job after job.
  std::vector<std::size_t> first_lists{0};
  for (const Job* job : jobs) first_lists.push_back(first_lists.back() + job->lists.size());
  std::vector<FetchTask> tasks(first_lists.back());
  std::vector<PoolTask> pool_tasks;
  for (const PoolPlan& each : pools) {
    const std::size_t first = pool_tasks.size() * ranks_;
    const Position size = table_size_for(std::min(each.most_reads, each.num_ids()));
    const RowPool pool{each.graph->row_locator(each.list), memory.blank.take<PooledRow>(size), size,
                       past(plan.buffers_on_gpu, first), each.cache};
    pool_tasks.push_back({pool, past(plan.tally.data(), first),
                          memory.stage(each.attributes).data(),
                          static_cast<std::uint32_t>(each.attributes.size())});
    plan.lists.largest_table = std::max<std::uint64_t>(plan.lists.largest_table, size);
    for (const auto [job, list] : each.members) {
      const std::uint64_t ids = most_ids(*jobs[job], each.list);
      tasks[first_lists[job] + list] = {.io = sampler_.plan().jobs.tasks.data() + job,
                                        .list = each.list,
                                        .rows = {pool, memory.scratch.take<Position>(ids)},
                                        .failed_rank = failed_ranks_ + job};
      plan.lists.most_ids = std::max(plan.lists.most_ids, ids);
    }
  }
  plan.lists.tasks = memory.stage(tasks);
  plan.lists.pools = memory.stage(pool_tasks);
  return plan;
}

void CudaFetcher::begin(std::span<const Job* const> jobs, std::span<const PoolPlan> pools) {
  if (pools.empty()) return;
  ranks_ = jobs.front()->graph->ranks();
  plan_ = list_memory_.lay_out([&](Regions& memory) { return plan_lists(jobs, pools, memory); },
                               queue());
  sampler_.gather_through(plan_.lists.tasks.data());
}

void CudaFetcher::route() {
  launch_arrange(sampler_.plan().jobs, queue());
  launch_route_ids(plan_.lists, queue());
  sampler_.stream().copy(std::as_bytes(plan_.tally), plan_.demands);
}

void CudaFetcher::pack(std::span<const RowBuffer> buffers) {
  std::ranges::copy(buffers, plan_.buffers);
  sampler_.stream().copy(std::as_bytes(std::span(plan_.buffers, buffers.size())),
                         plan_.buffers_on_gpu);
  launch_pack_ids(plan_.lists, queue());
}

void CudaFetcher::plan_lookups(std::span<const LookupWork> all_work) {
  lookups_ = {};
  if (all_work.empty()) return;
  use_gpu(gpu_);
  const auto plan = [&](Regions& memory) {
    std::vector<LookupTask> tasks;
    for (const LookupWork& work : all_work) {
      tasks.push_back({work.book, work.buffer, memory.stage(work.attributes).data(),
                       static_cast<std::uint32_t>(work.attributes.size())});
    }
    return memory.stage(tasks);
  };
  lookups_ = lookup_memory_.lay_out(plan, queue());
}

}  // namespace hopd::kernels
