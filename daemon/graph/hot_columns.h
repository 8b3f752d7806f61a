#pragma once

#include "daemon/graph/arrays.h"
#include "daemon/graph/placement.h"

namespace hopd::daemon {

// Counts the stored out-edges of each node of `type`; in a part, of each node that the part holds.
std::vector<float> edges_from_each(const GraphArrays& arrays, const kernels::GraphView& graph,
                                   std::uint32_t type);

// Gives what is left of the device's budget to copies of the columns, in the `pinned` relations,
// that spare the most reads of host memory for their size. `graph` is in host memory.
void copy_hot_columns(const GraphArrays& arrays, const kernels::GraphView& graph,
                      std::span<const std::uint32_t> pinned, Device& device, Placement& placement);

}  // namespace hopd::daemon
