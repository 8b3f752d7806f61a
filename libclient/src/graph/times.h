// A graph's times and seeds' times, as integers that order as the times do.
#pragma once

#include "libclient/src/graph/graph_handle.h"

namespace hopd::detail {

inline bool is_float(DType dtype) { return dtype == DType::float32 || dtype == DType::float64; }

// One row of an attribute of times, as an integer that orders as the times do.
std::int64_t time_at(const AttributeView& times, std::size_t row);

// Encodes seed times as time_at encodes the graph's. Throws hopd::Error if one converts inexactly,
// or seems to count in another unit than the graph's dates.
std::vector<std::int64_t> time_keys(const Times& times, GraphHandle& handle);

}  // namespace hopd::detail
