#pragma once

#include <span>

#include "libclient/src/graph/graph_handle.h"

namespace hopd::detail {

// For a graph of dates. Throws hopd::Error for a seed time that is far from all of the graph's,
// but would be a likely date if it counted seconds, milliseconds or nanoseconds.
void check_time_unit(GraphHandle& graph, std::span<const std::int64_t> times);

}  // namespace hopd::detail
