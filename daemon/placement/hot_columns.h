#pragma once

#include "daemon/graph/arrays.h"
#include "daemon/placement/placement.h"

namespace hopd::daemon {

// Fills the placement's room with the columns, in the `pinned` relations, that spare the most reads
// of host memory for their size. `graph` views `arrays` in host memory.
void copy_hot_columns(const GraphArrays& arrays, const kernels::GraphView& graph,
                      std::span<const std::uint32_t> pinned, Device& device, Placement& placement);

}  // namespace hopd::daemon
