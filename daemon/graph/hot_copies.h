// Gives what is left of a device's budget to copies of what samples will read most in the arrays
// that are pinned in host memory. `graph` views `arrays` in host memory.
#pragma once

#include <map>

#include "daemon/graph/arrays.h"
#include "daemon/graph/placement.h"

namespace hopd::daemon {

// By node type. It is measured when first needed, and then serves every device.
using Hotness = std::map<std::uint32_t, std::vector<float>>;

// `pinned` holds the manifest indices of the node attributes that the device reads from the host.
void copy_hot_rows(const GraphArrays& arrays, const kernels::GraphView& graph,
                   std::span<const std::size_t> pinned, Device& device, Placement& placement,
                   Hotness& hotness);

// Copies the columns, in the `pinned` relations, that spare the most reads of host memory for their
// size.
void copy_hot_columns(const GraphArrays& arrays, const kernels::GraphView& graph,
                      std::span<const std::uint32_t> pinned, Device& device, Placement& placement);

}  // namespace hopd::daemon
