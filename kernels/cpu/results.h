#pragma once

#include "kernels/cpu/thread_pool.h"
#include "kernels/cpu/workspace.h"
#include "kernels/sampler.h"

namespace hopd::kernels {

// Widens each finished job's scratch into its result, and gathers its tables, if it fits there.
void write_results(std::span<Workspace> burst, std::span<const Result> results, ThreadPool& pool);

}  // namespace hopd::kernels
