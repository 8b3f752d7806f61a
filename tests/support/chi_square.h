#pragma once

#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>
#include <map>

namespace hopd::test {

// Pearson's test that `outcomes` outcomes are equally likely, from the counts of those seen. It
// is two-sided at about 1e-5, so draws that are too even fail as well.
template <class Outcome>
testing::AssertionResult equally_likely(const std::map<Outcome, std::int64_t>& counts,
                                        std::size_t outcomes) {
  if (counts.size() != outcomes) {
    return testing::AssertionFailure() << counts.size() << " outcomes seen, not " << outcomes;
  }
  double total = 0;
  for (const auto& [outcome, count] : counts) total += static_cast<double>(count);
  const double expected = total / static_cast<double>(outcomes);
  double statistic = 0;
  for (const auto& [outcome, count] : counts) {
    statistic += std::pow(static_cast<double>(count) - expected, 2) / expected;
  }
  // Wilson and Hilferty: the cube root of chi-square over its degrees of freedom is near normal.
  const auto freedom = static_cast<double>(outcomes - 1);
  const double variance = 2 / (9 * freedom);
  const double z = (std::cbrt(statistic / freedom) - (1 - variance)) / std::sqrt(variance);
  if (std::abs(z) < 4.4) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << "chi-square " << statistic << " on " << freedom << " degrees of freedom";
}

}  // namespace hopd::test
