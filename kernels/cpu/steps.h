// The CPU sampler's steps that have source files of their own.
#pragma once

#include "kernels/cpu/thread_pool.h"
#include "kernels/cpu/workspace.h"
#include "kernels/sampler.h"

namespace hopd::kernels {

// Runs the walks of the burst's jobs, and leaves each job's paths in Workspace::nodes.
void take_walks(std::span<Workspace> burst, ThreadPool& pool);

// Widens a finished job's scratch into its result, and gathers its attributes, if it fits there.
void write_result(Workspace& work, Result result, ThreadPool& pool);

// Writes a finished job's scratch into its result as blocks, if it fits there.
void write_blocks(Workspace& work, const BlockRequest& request, Result result, ThreadPool& pool);

}  // namespace hopd::kernels
