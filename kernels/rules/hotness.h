// The chance that a node is in a batch. After a hop of fanout k,
//
//   p'(v) = 1 - (1 - p(v)) * product over the edges v -> u of (1 - p(u) * min(1, k / degree(u))).
//
// The product is taken as a sum of fixed-point logarithms, so the order of the edges never shows,
// and without libm, so every device gives the same bits.
#pragma once

#include "kernels/rules/types.h"

namespace hopd::kernels {

// Minus the logarithm of the chance of being missed, in units of 2^-27.
using Hazard = unsigned long long;
inline constexpr double kHazardUnit = 0x1p-27;

// This hazard is a miss chance of about 10^-14, and 2^32 such edges still do not overflow a sum.
inline constexpr double kCertainHazard = 31;

// -ln(value) for a value in (0, 1], to ten digits: doubles it to 1/2 or more, then uses artanh.
HOPD_HOST_DEVICE inline double minus_log(double value) {
  constexpr double kLogOfTwo = 0.6931471805599453;
  double halvings = 0;
  for (; value < 0.5; value *= 2) ++halvings;
  const double ratio = (1 - value) / (1 + value);
  double series = 0;
  for (int odd = 21; odd > 0; odd -= 2) series = series * ratio * ratio + 1.0 / odd;
  return halvings * kLogOfTwo + 2 * ratio * series;
}

// exp(-value) for a value in [0, kCertainHazard]: a series for value / 1024, squared ten times.
HOPD_HOST_DEVICE inline double exp_minus(double value) {
  double result = 1;
  for (int term = 6; term > 0; --term) result = 1 - result * value / (1024 * term);
  for (int i = 0; i < 10; ++i) result *= result;
  return result;
}

// What each edge into a node adds to its source's sum.
HOPD_HOST_DEVICE inline Hazard edge_hazard(float chance, ColumnOffset degree,
                                           std::uint32_t fanout) {
  const double share = fanout >= degree ? 1 : static_cast<double>(fanout) / degree;
  const double missed = 1 - chance * share;
  const double hazard = missed < 1e-13 ? kCertainHazard : minus_log(missed);
  return static_cast<Hazard>(hazard / kHazardUnit);
}

HOPD_HOST_DEVICE inline float chance_after(float chance, Hazard sum) {
  const double hazard = static_cast<double>(sum) * kHazardUnit;
  return hazard >= kCertainHazard ? 1 : static_cast<float>(1 - (1.0 - chance) * exp_minus(hazard));
}

// Calls add(node, hazard) for the stored edges that one input edge stands for.
template <class Add>
HOPD_HOST_DEVICE void spread_over_edge(NodeId source, NodeId target, bool undirected,
                                       const Hazard* hazards, Add add) {
  add(source, hazards[target]);
  if (undirected && source != target) add(target, hazards[source]);
}

}  // namespace hopd::kernels
