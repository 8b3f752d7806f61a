// A graph's times and seeds' times, as integers that order as the times do.
#pragma once

#include <hopd/info.h>
#include <hopd/options.h>

namespace hopd::detail {

inline bool is_float(DType dtype) { return dtype == DType::float32 || dtype == DType::float64; }

// One row of an attribute of times, as an integer that orders as the times do.
std::int64_t time_at(const AttributeView& times, std::size_t row);

// Encodes seed times as time_at encodes the graph's. Throws hopd::Error if one converts inexactly.
std::vector<std::int64_t> time_keys(const Times& times, const GraphInfo& graph);

}  // namespace hopd::detail
