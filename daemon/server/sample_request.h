// Turns a client's Sample request into a job. Each function throws hopd::Error for a bad request.
#pragma once

#include "daemon/common/config.h"
#include "daemon/version/graph.h"
#include "kernels/plan/job.h"
#include "libclient/protocol/message.h"

namespace hopd::daemon {

// Checks every id and option of a request; the kernels rely on this one check.
// The job has no capacities yet. `device` is the device that gets the result.
kernels::Job job_from(const wire::Sample& request, const Graph& graph, std::size_t device,
                      const Views& views, const Limits& limits);

// Two steps of `job_from`, in walk_request.cpp and block_request.cpp.

// Turns a job that has only its seeds into the request's walks from them.
void make_walk(kernels::Job& job, const wire::Walk& walk, Strategy strategy, const Graph& graph,
               std::size_t device, const Limits& limits);

// Makes `job` return blocks. It must already have its hops and attributes.
void ask_for_blocks(kernels::Job& job, const wire::Sample& request, Frontier frontier,
                    const Graph& graph, const Views& views);

[[noreturn]] inline void refuse(const std::string& message,
                                ErrorCode code = ErrorCode::invalid_argument) {
  throw Error(code, message);
}

}  // namespace hopd::daemon
