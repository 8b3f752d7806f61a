#pragma once

#include <wire_generated.h>

#include "daemon/common/config.h"
#include "daemon/graph/graph.h"
#include "kernels/plan/job.h"

namespace hopd::daemon {

// Turns a job that has only its seeds into the request's walks from them. Throws hopd::Error.
void make_walk(kernels::Job& job, const wire::Walk& walk, Strategy strategy, const Graph& graph,
               std::size_t device, const Limits& limits);

}  // namespace hopd::daemon
