// Draws by weight, in integers alone. A weight is kept twice. Its logarithm spans every double in
// 32 bits, so far-apart weights keep their proportions in draws without replacement. Its place in a
// running sum over the column lets an independent draw be a binary search.
#pragma once

#include <span>

#include "kernels/rules/random.h"

namespace hopd::kernels {

// log2(weight) + 1075, in steps of 2^-20; or 0 for the weight 0.
using LogWeight = std::uint32_t;
inline constexpr int kLogWeightBits = 20;

// Computes both forms of one column's weights, on the host. On entry `sums` holds the weights as
// the bits of doubles, which must be finite and not negative.
void encode_weights(std::span<std::uint64_t> sums, std::span<LogWeight> logs);

// A column's sums count its weights in units of 2^-scale.
int scale_of_sums(double largest_weight, std::uint64_t degree);

// As encode_weights, for the entries that follow the running sum `before`.
void encode_weights(std::span<std::uint64_t> sums, std::span<LogWeight> logs, int scale,
                    std::uint64_t before);

// Other logarithms go in steps of 2^-26.
inline constexpr int kLogBits = 26;
inline constexpr std::int64_t kLogOne = std::int64_t{1} << kLogBits;

inline constexpr std::uint64_t kHighestScore = ~std::uint64_t{0};

HOPD_HOST_DEVICE inline int leading_zeros(std::uint32_t value) {
#ifdef __CUDA_ARCH__
  return __clz(static_cast<int>(value));
#else
  return __builtin_clz(value);
#endif
}

// Horner's rule, the highest power first. `x` is in units of 2^-31, and the coefficients of 2^-30.
template <class... Coefficient>
HOPD_HOST_DEVICE constexpr std::int32_t polynomial(std::int32_t x, Coefficient... coefficients) {
  std::int32_t sum = 0;
  ((sum = coefficients + static_cast<std::int32_t>((std::int64_t{sum} * x) >> 31)), ...);
  return sum >> (30 - kLogBits);
}

// What follows the leading bit of `value`, which is not 0, in steps of 2^-31.
HOPD_HOST_DEVICE inline std::int32_t fraction_of(std::uint32_t value) {
  return static_cast<std::int32_t>((value << leading_zeros(value)) & 0x7fffffff);
}

// log2(value) within 1e-7. The polynomial interpolates log2(1 + x) at Chebyshev's points.
HOPD_HOST_DEVICE inline std::int64_t log2_of(std::uint32_t value) {
  return (31 - leading_zeros(value)) * kLogOne + polynomial(fraction_of(value), -9304724, 53078675,
                                                            -142965425, 255595634, -370901926,
                                                            513438045, -774270685, 1549072137, 61);
}

// A quick lower bound on log2_of, within 0.09 of it.
HOPD_HOST_DEVICE inline std::int64_t rough_log2_of(std::uint32_t value) {
  return (31 - leading_zeros(value)) * kLogOne + (fraction_of(value) >> (31 - kLogBits)) - 64;
}

HOPD_HOST_DEVICE inline std::int64_t rough_log2_of(std::uint64_t value) {
  const auto high = static_cast<std::uint32_t>(value >> 32);
  return high != 0 ? 32 * kLogOne + rough_log2_of(high)
                   : rough_log2_of(static_cast<std::uint32_t>(value));
}

// log2 of the exponential variable -ln(1 - u), for u = chance / 2^32 > 0. It is at least log2(u).
HOPD_HOST_DEVICE inline std::int64_t log2_of_exponential(std::uint32_t chance) {
  const bool small = chance < (1U << 31);
  const std::int64_t first = log2_of(small ? chance : -chance) - 32 * kLogOne;
  if (small) {  // Adds log2(-ln(1 - u) / u), since 1 - u would lose a small u's digits.
    return first + polynomial(static_cast<std::int32_t>(chance >> 1), 562003750, -477411413,
                              379646421, 63638017, 203256215, 322102815, 774556095, -59);
  }
  constexpr std::int64_t kLog2OfLn2 = -35484911;
  return log2_of(static_cast<std::uint32_t>(-first)) - kLogBits * kLogOne + kLog2OfLn2;
}

// A score that sorts as log_time - log_weight does, with its low 24 bits clear.
HOPD_HOST_DEVICE constexpr std::uint64_t race_score(std::int64_t log_time, LogWeight weight) {
  return (log_time + 40 * kLogOne + (std::uint64_t{~weight} << (kLogBits - kLogWeightBits))) << 24;
}

// The k lowest of exponential variables, each divided by its weight, are k successive draws in
// proportion to weight (Efraimidis and Spirakis, 2006).
HOPD_HOST_DEVICE inline std::uint64_t weighted_score(std::uint64_t bits, LogWeight weight) {
  if (weight == 0) return kHighestScore;
  const auto chance = static_cast<std::uint32_t>(bits >> 32) | 1;
  return race_score(log2_of_exponential(chance), weight) | (bits & 0xffffff);
}

// A quick lower bound on weighted_score: the high word of race_score for rough_log2_of, with each
// term rounded down so that all stay in 32 bits.
HOPD_HOST_DEVICE inline std::uint64_t rough_weighted_score(std::uint64_t bits, LogWeight weight) {
  constexpr int kStepBits = kLogBits - 8;
  const auto chance = static_cast<std::uint32_t>(bits >> 32) | 1;
  const int zeros = leading_zeros(chance);
  const std::uint32_t log_time =
      ((chance << zeros) >> (31 - kStepBits)) + ((38 - zeros) << kStepBits) - 1;
  return std::uint64_t{log_time + (~weight >> (kLogWeightBits - kStepBits))} << 32;
}

// A score that about `expected` entries stay under, unless one has most of the column's weight.
HOPD_HOST_DEVICE inline std::uint64_t weighted_score_bound(LogWeight first, std::uint64_t first_sum,
                                                           std::uint64_t total,
                                                           std::uint32_t expected) {
  if (first_sum == 0) return kHighestScore;
  const std::int64_t total_over_first = rough_log2_of(total) - rough_log2_of(first_sum);
  const std::int64_t log_time = rough_log2_of(expected) + kLogOne / 4 - total_over_first;
  return log_time < -32 * kLogOne ? kHighestScore : race_score(log_time, first);
}

// One independent draw, from the running sums of a column that is not empty.
template <class SumTo>
HOPD_HOST_DEVICE ColumnOffset pick_by_weight(SumTo sum_to, ColumnOffset degree,
                                             std::uint64_t bits) {
  const auto point = static_cast<std::uint64_t>((__uint128_t{bits} * sum_to(degree - 1)) >> 64);
  return last_where(degree, [&](ColumnOffset offset) { return sum_to(offset - 1) <= point; });
}

}  // namespace hopd::kernels
