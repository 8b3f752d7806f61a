#include "kernels/rules/weights.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace hopd::kernels {
namespace {

// frexp and ldexp are exact, so every machine stores the same bits.
LogWeight log_weight_of(double weight) {
  if (weight == 0) return 0;
  int exponent = 0;
  const auto digits = static_cast<std::uint32_t>(std::ldexp(std::frexp(weight, &exponent), 32));
  const std::int64_t log = log2_of(digits) + (exponent - 32 + 1075) * kLogOne;
  return static_cast<LogWeight>(log >> (kLogBits - kLogWeightBits));
}

}  // namespace

// This is the finest scale that keeps the column's sum below 2^63.
int scale_of_sums(double largest_weight, std::uint64_t degree) {
  int exponent = 0;
  std::frexp(largest_weight, &exponent);
  return 63 - static_cast<int>(std::bit_width(degree)) - exponent;
}

void encode_weights(std::span<std::uint64_t> sums, std::span<LogWeight> logs) {
  double largest = 0;
  for (const std::uint64_t bits : sums) largest = std::max(largest, std::bit_cast<double>(bits));
  encode_weights(sums, logs, scale_of_sums(largest, sums.size()), 0);
}

void encode_weights(std::span<std::uint64_t> sums, std::span<LogWeight> logs, int scale,
                    std::uint64_t before) {
  std::uint64_t sum = before;
  for (std::size_t i = 0; i < sums.size(); ++i) {
    const auto weight = std::bit_cast<double>(sums[i]);
    logs[i] = log_weight_of(weight);
    if (weight > 0) sum += static_cast<std::uint64_t>(std::max(std::ldexp(weight, scale), 1.0));
    sums[i] = sum;
  }
}

}  // namespace hopd::kernels
