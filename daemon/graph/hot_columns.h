#pragma once

#include "daemon/graph/graph.h"

namespace hopd::daemon {

// For each of a type's nodes, or of a part's rows: the stored edges that come from it.
std::vector<float> edges_from_each(const shm::GraphImage& image, const kernels::GraphView& graph,
                                   std::uint32_t type);

// Gives what is left of the device's budget to copies of the columns, in the `pinned` relations,
// that spare the most reads of host memory for their size. `graph` is in host memory.
void copy_hot_columns(const shm::GraphImage& image, const kernels::GraphView& graph,
                      std::span<const std::uint32_t> pinned, Device& device, Placement& placement);

}  // namespace hopd::daemon
