#pragma once

#include <span>

#include "kernels/rules/weights.h"

namespace hopd::kernels {

// Computes both forms of one column's weights: see rules/weights.h. On entry `sums` holds the
// weights as the bits of doubles, which must be finite and not negative.
void encode_weights(std::span<std::uint64_t> sums, std::span<LogWeight> logs);

}  // namespace hopd::kernels
