#pragma once

#include <span>

#include "kernels/cpu/thread_pool.h"
#include "kernels/cpu/workspace.h"

namespace hopd::kernels {

// Gives each job that is a walk its nodes.
void take_walks(std::span<Workspace> burst, ThreadPool& pool);

}  // namespace hopd::kernels
