#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "kernels/rules/pick.h"

namespace hopd::kernels {

// Applies the rules to one target after another, on one thread.
class Picker {
 public:
  // Writes plan.count offsets to `picks`.
  void pick(PickPlan plan, const Draws& draws, ColumnOffset* picks) {
    if (plan.method == Method::floyd) {
      pick_floyd(draws.key, draws.column.degree, plan.count, picks);
    } else if (plan.method == Method::shuffle) {
      const Shuffle shuffle(draws.key, draws.column.degree);
      for (std::uint32_t draw = 0; draw < plan.count; ++draw) picks[draw] = shuffle.offset_at(draw);
    } else if (plan.method == Method::lowest_scores) {
      pick_lowest_scores(draws, plan.count, picks);
    } else {
      for (std::uint32_t draw = 0; draw < plan.count; ++draw) {
        picks[draw] = draws.pick_independent(plan, draw);
      }
    }
  }

 private:
  void pick_lowest_scores(const Draws& draws, std::uint32_t count, ColumnOffset* picks) {
    keep_lowest(draws, count, draws.likely_score_bound(count));
    if (reservoir_.size() < count) keep_lowest(draws, count, kHighestScore);
    for (std::uint32_t i = 0; i < count; ++i) picks[i] = reservoir_[i].second;
    std::sort(picks, picks + count);
  }

  // Fills the reservoir with the `count` lowest entries among those that score at most `bar`.
  void keep_lowest(const Draws& draws, std::uint32_t count, std::uint64_t bar) {
    reservoir_.clear();
    for (ColumnOffset offset = 0; offset < draws.column.degree; ++offset) {
      const std::uint64_t score = draws.score(offset, bar);
      if (score > bar) continue;
      if (reservoir_.size() == count) {
        if (score == bar) continue;
        std::ranges::pop_heap(reservoir_);
        reservoir_.pop_back();
      }
      reservoir_.emplace_back(score, offset);
      std::ranges::push_heap(reservoir_);
      if (reservoir_.size() == count) bar = reservoir_.front().first;
    }
  }

  std::vector<std::pair<std::uint64_t, ColumnOffset>> reservoir_;  // A heap, highest on top.
};

}  // namespace hopd::kernels
