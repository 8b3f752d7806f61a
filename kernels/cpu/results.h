#pragma once

#include "kernels/cpu/thread_pool.h"
#include "kernels/cpu/workspace.h"
#include "kernels/sampler.h"

namespace hopd::kernels {

// Widens a finished job's scratch into its result, and gathers its attributes, if it fits there.
void write_result(Workspace& work, Result result, ThreadPool& pool);

}  // namespace hopd::kernels
