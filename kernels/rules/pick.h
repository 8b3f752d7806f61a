// Which entries of one column a hop takes. CPU and CUDA both compile these rules, and only the
// request and the column's degree choose among them, so every device draws the same entries.
#pragma once

#include "kernels/rules/random.h"
#include "kernels/rules/types.h"

namespace hopd::kernels {

enum class Strategy : std::uint8_t { uniform, reservoir, first };

inline constexpr std::uint32_t kWholeColumn = 0xffffffff;

// Floyd's method compares each draw with all before it. Past this fanout, scoring is cheaper.
inline constexpr std::uint32_t kMaxFloydFanout = 64;

struct PickRule {
  Strategy strategy;
  bool replace;          // Only with `uniform`, and never with kWholeColumn.
  std::uint32_t fanout;  // Or kWholeColumn.
};

enum class Method : std::uint8_t {
  run,            // The first `count` entries: pick_independent.
  replacement,    // `count` independent draws: pick_independent.
  floyd,          // pick_floyd.
  lowest_scores,  // The `count` lowest by entry_score, ties by offset, listed in column order.
};

struct RowPlan {
  Method method;
  std::uint32_t count;
};

// The count never falls as the degree grows, and only the degree moves a row off `run`. So the
// plan for a graph's largest column bounds the plans of all others.
HOPD_HOST_DEVICE constexpr RowPlan plan_row(PickRule rule, ColumnOffset degree) {
  if (degree == 0 || rule.fanout == 0) return {Method::run, 0};
  if (rule.replace) return {Method::replacement, rule.fanout};
  if (degree <= rule.fanout) return {Method::run, degree};
  if (rule.strategy == Strategy::first) return {Method::run, rule.fanout};
  const bool floyd = rule.strategy == Strategy::uniform && rule.fanout <= kMaxFloydFanout;
  return {floyd ? Method::floyd : Method::lowest_scores, rule.fanout};
}

HOPD_HOST_DEVICE constexpr std::uint32_t scores_for(RowPlan plan, ColumnOffset degree) {
  return plan.method == Method::lowest_scores ? degree : 0;
}

// True if each pick can be computed without the row's other picks.
HOPD_HOST_DEVICE constexpr bool is_independent(Method method) {
  return method == Method::run || method == Method::replacement;
}

HOPD_HOST_DEVICE constexpr ColumnOffset pick_independent(Method method, RandomKey key,
                                                         ColumnOffset degree, std::uint32_t draw) {
  return method == Method::run ? draw : random_below(key, draw, degree);
}

// Fills picks[0, count) with distinct offsets, every subset equally likely. Needs count <= degree.
HOPD_HOST_DEVICE inline void pick_floyd(RandomKey key, ColumnOffset degree, std::uint32_t count,
                                        ColumnOffset* picks) {
  for (std::uint32_t draw = 0; draw < count; ++draw) {
    const ColumnOffset newest = degree - count + draw;
    const ColumnOffset choice = random_below(key, draw, newest + 1);
    bool taken = false;
    for (std::uint32_t earlier = 0; earlier < draw; ++earlier) taken |= picks[earlier] == choice;
    // No earlier draw could reach `newest`, so it is always free.
    picks[draw] = taken ? newest : choice;
  }
}

// Keeping the k lowest of independent scores makes every subset of k entries equally likely.
HOPD_HOST_DEVICE constexpr std::uint64_t entry_score(RandomKey key, ColumnOffset offset) {
  return random_bits(key, offset);
}

inline constexpr std::uint64_t kHighestScore = ~std::uint64_t{0};

// A score that `count` entries stay under, 19 times in 20 or more. It serves speed alone.
HOPD_HOST_DEVICE constexpr std::uint64_t likely_score_bound(ColumnOffset degree,
                                                            std::uint32_t count) {
  const std::uint32_t expected = count + count / 2 + 3;
  return expected >= degree ? kHighestScore : std::uint64_t{kNone / degree * expected} << 32;
}

}  // namespace hopd::kernels
