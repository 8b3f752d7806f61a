#include "kernels/plan/pool_plan.h"

#include <algorithm>

#include "kernels/plan/result.h"

namespace hopd::kernels {
namespace {

bool may_join(const PoolPlan& own, const PoolPlan& other) {
  const auto route = [](const PoolPlan& pool) {
    return std::pair(pool.graph->version(), pool.graph->types.front().part.avoided);
  };
  return own.is_open && other.is_open && own.list == other.list && route(own) == route(other) &&
         own.most_reads + other.most_reads <= kMaxJobSize &&
         std::ranges::equal(own.attributes, other.attributes, {}, &AttributeView::index,
                            &AttributeView::index);
}

}  // namespace

std::uint64_t PoolPlan::num_ids() const { return graph->num_ids(list); }

std::uint64_t most_ids(const Job& job, IdList list) {
  return list.of_edges ? job.edge_capacity() : job.max_nodes();
}

std::vector<PoolPlan> plan_pools(std::span<const Job* const> jobs,
                                 const std::function<bool(std::size_t)>& may_share) {
  std::vector<PoolPlan> pools;
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    const Job& job = *jobs[i];
    const bool is_open = !job.lists.empty() && may_share(i) &&
                         largest_result_size(job) <= job.most_result_bytes / sizeof(std::int64_t);
    for (std::size_t list = 0; list < job.lists.size(); ++list) {
      PoolPlan own{job.graph, job.lists[list], {},
                   is_open,   {{i, list}},     most_ids(job, job.lists[list])};
      std::ranges::copy_if(job.attributes, std::back_inserter(own.attributes),
                           [&](const AttributeView& each) { return each.list_number == list; });
      const auto pool =
          std::ranges::find_if(pools, [&](const PoolPlan& other) { return may_join(own, other); });
      if (pool == pools.end()) {
        pools.push_back(std::move(own));
      } else {
        pool->members.push_back({i, list});
        pool->most_reads += own.most_reads;
      }
    }
  }
  return pools;
}

}  // namespace hopd::kernels
