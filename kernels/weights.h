#pragma once

#include <span>

#include "kernels/rules/weights.h"

namespace hopd::kernels {

// Gives one column the two forms of its weights. `sums` comes with the bits of the doubles, which
// are finite and not negative.
void encode_weights(std::span<std::uint64_t> sums, std::span<LogWeight> logs);

}  // namespace hopd::kernels
