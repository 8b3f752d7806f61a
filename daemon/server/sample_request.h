#pragma once

#include "daemon/common/config.h"
#include "daemon/graph/graph.h"
#include "kernels/plan/job.h"
#include "libclient/protocol/message.h"

namespace hopd::daemon {

// The one gate between a client's request and the kernels: it checks every id and option. Throws
// hopd::Error. The job has no capacities yet. `device` is the one that gets its result.
kernels::Job job_from(const wire::Sample& request, const Graph& graph, std::size_t device,
                      const Limits& limits);

}  // namespace hopd::daemon
