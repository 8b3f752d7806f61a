#pragma once

#include <span>
#include <vector>

#include "kernels/cuda/launch.h"
#include "kernels/job.h"

namespace hopd::kernels {

// The four stretches of memory that a burst uses, as addresses or as sizes.
template <class T>
struct BurstRegions {
  T tasks{};    // On the GPU, copied from pinned memory.
  T blank{};    // On the GPU, filled with ones.
  T scratch{};  // On the GPU, written before it is read.
  T io{};       // Pinned: seeds in, sizes out.
};

struct BurstPlan {
  BurstRegions<std::size_t> bytes;
  JobsLaunch jobs;
  std::vector<HopLaunch> hops;
  std::vector<std::span<const Progress>> reports;  // For each job, once `emit` has run.
};

// The memory that plan_burst needs. Each size is a multiple of 256.
BurstRegions<std::size_t> measure_burst(std::span<const Job* const> jobs);

// Lays the burst out in `memory`. Writes the seeds, and the tasks' copy at `pinned_tasks`.
BurstPlan plan_burst(std::span<const Job* const> jobs, const BurstRegions<std::byte*>& memory,
                     std::byte* pinned_tasks);

}  // namespace hopd::kernels
