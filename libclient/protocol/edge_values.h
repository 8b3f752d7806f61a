// Weights and times, from the rows of the attributes that hold them. Bad ones throw hopd::Error.
#pragma once

#include <hopd/attribute.h>

namespace hopd::protocol {

// An integer that orders as the number does.
std::int64_t ordered(double time);

// Returns an integer that orders as the times do.
std::int64_t time_at(const AttributeView& times, std::size_t row);

double weight_at(const AttributeView& weights, std::size_t edge);

}  // namespace hopd::protocol
