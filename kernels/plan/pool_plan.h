#pragma once

#include <functional>

#include "kernels/plan/job.h"
#include "kernels/rules/row_pool.h"

namespace hopd::kernels {

// The lists of a burst that want the same attributes of one graph, and so share a RowPool.
struct PoolPlan {
  struct Member {
    std::size_t job;
    std::size_t list;  // Its place in Job::lists.
  };

  const GraphView* graph;
  IdList list;
  std::vector<AttributeView> attributes;
  bool is_open = false;  // Whether further jobs may join.
  std::vector<Member> members{};
  std::uint64_t most_reads = 0;
  RemoteCache cache{};

  // How many rows the attributes have in the whole graph.
  std::uint64_t num_ids() const;
};

// The most ids that the job can have in one of its lists.
std::uint64_t most_ids(const Job& job, IdList list);

// Jobs that share a pool fail together if a rank that it needs is away. A job shares none unless
// may_share(its place), nor if its result might be refused.
std::vector<PoolPlan> plan_pools(std::span<const Job* const> jobs,
                                 const std::function<bool(std::size_t)>& may_share);

}  // namespace hopd::kernels
