#include "kernels/remote/cuda_fetcher.h"

#include <algorithm>

namespace hopd::kernels {

CudaFetcher::Plan CudaFetcher::plan_lists(std::span<const Job* const> jobs,
                                          std::uint32_t* failed_ranks, Regions& memory) const {
  std::size_t entries = 0;
  for (const Job* job : jobs) entries += job->lists.size() * ranks_;
  Plan plan{.tally = memory.stage(std::vector<Position>(entries)),
            .buffers_on_gpu = memory.scratch.take<RowBuffer>(entries),
            .demands = memory.io.take<Position>(entries),
            .buffers = memory.io.take<RowBuffer>(entries)};
  std::vector<FetchTask> tasks;
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    const Job& job = *jobs[i];
    for (const IdList list : job.lists) {
      const std::uint64_t ids = list.of_edges ? job.edge_capacity() : job.max_nodes();
      const std::size_t first = tasks.size() * ranks_;
      tasks.push_back({.io = sampler_.plan().jobs.tasks.data() + i,
                       .list = list,
                       .rows = {job.graph->row_locator(list), memory.scratch.take<Position>(ids),
                                past(plan.buffers_on_gpu, first)},
                       .tally = past(plan.tally.data(), first),
                       .failed_rank = failed_ranks + i});
      plan.lists.most_ids = std::max(plan.lists.most_ids, ids);
    }
  }
  plan.lists.tasks = memory.stage(tasks);
  return plan;
}

void CudaFetcher::begin(std::span<const Job* const> jobs, std::uint32_t* failed_ranks) {
  if (std::ranges::all_of(jobs, [](const Job* job) { return job->attributes.empty(); })) return;
  ranks_ = jobs.front()->graph->ranks();
  plan_ = list_memory_.lay_out(
      [&](Regions& memory) { return plan_lists(jobs, failed_ranks, memory); }, queue());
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
