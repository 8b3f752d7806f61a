#pragma once

#include <wire_generated.h>

#include "daemon/graph/graph.h"
#include "kernels/plan/block_plan.h"

namespace hopd::daemon {

// For a job that has its hops and its tables. Throws hopd::Error.
void ask_for_blocks(kernels::Job& job, const wire::Sample& request, Frontier frontier,
                    const Graph& graph, const Placement& placement);

// For a result that begins at `offset` in its chunk.
wire::SampledBlocksT describe(const kernels::BlockPlan& placed, std::uint64_t offset);

}  // namespace hopd::daemon
