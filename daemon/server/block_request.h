#pragma once

#include <wire_generated.h>

#include "daemon/graph/graph.h"
#include "kernels/plan/block_plan.h"

namespace hopd::daemon {

// Makes `job` return blocks. It must already have its hops and attributes. Throws hopd::Error.
void ask_for_blocks(kernels::Job& job, const wire::Sample& request, Frontier frontier,
                    const Graph& graph, const Placement& placement);

// `offset` is where the result begins in its chunk.
wire::SampledBlocksT describe(const kernels::BlockPlan& placed, std::uint64_t offset);

}  // namespace hopd::daemon
