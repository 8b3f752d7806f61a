#pragma once

#include <span>

#include "libclient/src/graph/graph_handle.h"

namespace hopd::detail {

// If the graph's times are dates, throws hopd::Error for a seed time that is far from all of them,
// but would be a likely date if it counted seconds, milliseconds or nanoseconds.
void check_time_unit(GraphHandle& graph, std::span<const std::int64_t> times);

}  // namespace hopd::detail
