// Lays work out in GPU memory, as tasks for the kernels.
#pragma once

#include <span>
#include <vector>

#include "kernels/cuda/blocks/blocks.h"
#include "kernels/cuda/common/burst_memory.h"
#include "kernels/cuda/common/launch.h"
#include "kernels/cuda/rows/staging.h"
#include "kernels/plan/job.h"
#include "kernels/router.h"

namespace hopd::kernels {

struct BurstPlan {
  JobsLaunch jobs;
  WalkLaunch walks;
  std::vector<std::pair<const Job*, WalkTask>> sliced_walks;
  std::vector<HopLaunch> hops;
  StagingLaunch staging;
  GatherLaunch gathers;  // For the jobs that have attributes, and no blocks.
  BlocksLaunch blocks;
  std::vector<std::span<const Progress>> reports;  // For each job, once `emit` has run.
};

BurstPlan plan_burst(std::span<const Job* const> jobs, Regions& memory);

ExpandLaunch<PickTask> plan_pick_work(std::span<const PickWork> all_work, Regions& memory);

}  // namespace hopd::kernels
