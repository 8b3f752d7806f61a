#pragma once

#include "daemon/common/config.h"
#include "daemon/graph/graph.h"
#include "kernels/plan/job.h"
#include "libclient/protocol/message.h"

namespace hopd::daemon {

// Checks every id and option of a request; the kernels rely on this one check. Throws hopd::Error.
// The job has no capacities yet. `device` is the device that gets the result.
kernels::Job job_from(const wire::Sample& request, const Graph& graph, std::size_t device,
                      const Limits& limits);

}  // namespace hopd::daemon
