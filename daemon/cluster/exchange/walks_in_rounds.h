// Walks on a partitioned graph. Each round of kernels/rules/walk.h is two samples of one hop: one
// draws the candidates, and the other looks for them in the columns that the walkers came from.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "kernels/plan/result.h"

namespace hopd::daemon {

// A sample's edges, in order.
struct Picks {
  std::vector<kernels::NodeId> sources;
  std::vector<kernels::Position> seeds;
};

// `result` is in host memory.
Picks picks_in(const kernels::Job& job, const kernels::Outcome& outcome,
               const std::int64_t* result);

struct Walked {
  kernels::Job job;  // The job without its Walk. The nodes walked have become its seeds.
  std::uint64_t work = 0;
};

// Returns one Walked for each job. In every burst that `draw` gets, job i stands for jobs[i], so
// that a failure is reported to the right client.
using DrawBurst = std::function<std::vector<Picks>(std::span<const kernels::Job* const>)>;
std::vector<Walked> walk_in_rounds(std::span<const kernels::Job* const> jobs,
                                   const DrawBurst& draw);

}  // namespace hopd::daemon
