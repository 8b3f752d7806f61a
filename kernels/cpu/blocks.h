#pragma once

#include "kernels/cpu/thread_pool.h"
#include "kernels/cpu/workspace.h"
#include "kernels/sampler.h"

namespace hopd::kernels {

// Writes a finished job's scratch into its result as blocks, if it fits there.
void write_blocks(Workspace& work, const BlockRequest& request, Result result, ThreadPool& pool);

}  // namespace hopd::kernels
