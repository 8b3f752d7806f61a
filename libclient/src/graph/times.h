// A graph's times and seeds' times, as integers that order as the times do.
#pragma once

#include "libclient/src/graph/graph_handle.h"

namespace hopd::detail {

inline bool is_float(DType dtype) { return dtype == DType::float32 || dtype == DType::float64; }

// If the graph's times are dates, throws hopd::Error for a time that is far from all of them, but
// would be a likely date if it counted seconds, milliseconds or nanoseconds.
void check_time_unit(const GraphHandle& graph, std::span<const std::int64_t> times,
                     std::string_view what);

// Encodes seed times as protocol::time_at encodes the graph's. Throws hopd::Error if one converts
// inexactly, or seems to count in another unit than the graph's dates.
std::vector<std::int64_t> time_keys(const Times& times, GraphHandle& handle);

}  // namespace hopd::detail
