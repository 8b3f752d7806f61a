#pragma once

#include <span>

#include "kernels/cpu/thread_pool.h"
#include "kernels/cpu/workspace.h"

namespace hopd::kernels {

// Runs the walks of the burst's jobs, and leaves each job's paths in Workspace::nodes.
void take_walks(std::span<Workspace> burst, ThreadPool& pool);

}  // namespace hopd::kernels
