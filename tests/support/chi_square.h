#pragma once

#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>
#include <map>

namespace hopd::test {

// Pearson's test that the outcomes have these chances, from the counts of those seen. It is
// two-sided at about 1e-5, so draws that are too even fail as well.
template <class Outcome>
testing::AssertionResult as_likely_as(const std::map<Outcome, std::int64_t>& counts,
                                      const std::map<Outcome, double>& chances) {
  double total = 0;
  for (const auto& [outcome, count] : counts) {
    if (!chances.contains(outcome)) {
      return testing::AssertionFailure() << testing::PrintToString(outcome) << " has no chance";
    }
    total += static_cast<double>(count);
  }
  double statistic = 0;
  for (const auto& [outcome, chance] : chances) {
    const auto count = static_cast<double>(counts.contains(outcome) ? counts.at(outcome) : 0);
    statistic += std::pow(count - total * chance, 2) / (total * chance);
  }
  // Wilson and Hilferty: the cube root of chi-square over its degrees of freedom is near normal.
  const auto freedom = static_cast<double>(chances.size() - 1);
  const double variance = 2 / (9 * freedom);
  const double z = (std::cbrt(statistic / freedom) - (1 - variance)) / std::sqrt(variance);
  if (std::abs(z) < 4.4) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << "chi-square " << statistic << " on " << freedom << " degrees of freedom";
}

template <class Outcome>
testing::AssertionResult equally_likely(const std::map<Outcome, std::int64_t>& counts,
                                        std::size_t outcomes) {
  if (counts.size() != outcomes) {
    return testing::AssertionFailure() << counts.size() << " outcomes seen, not " << outcomes;
  }
  std::map<Outcome, double> chances;
  for (const auto& [outcome, count] : counts) chances[outcome] = 1 / static_cast<double>(outcomes);
  return as_likely_as(counts, chances);
}

}  // namespace hopd::test
