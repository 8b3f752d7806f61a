#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "kernels/rules/pick.h"

namespace hopd::kernels {

// Applies the rules to one row after another, on one thread.
class RowPicker {
 public:
  // Writes plan.count offsets to `picks`.
  void pick(RowPlan plan, RandomKey key, ColumnOffset degree, ColumnOffset* picks) {
    if (plan.method == Method::floyd) {
      pick_floyd(key, degree, plan.count, picks);
    } else if (plan.method == Method::lowest_scores) {
      pick_lowest_scores(key, degree, plan.count, picks);
    } else {
      for (std::uint32_t draw = 0; draw < plan.count; ++draw) {
        picks[draw] = pick_independent(plan.method, key, degree, draw);
      }
    }
  }

 private:
  void pick_lowest_scores(RandomKey key, ColumnOffset degree, std::uint32_t count,
                          ColumnOffset* picks) {
    reservoir_.clear();
    for (ColumnOffset offset = 0; offset < count; ++offset) {
      reservoir_.emplace_back(entry_score(key, offset), offset);
    }
    std::ranges::make_heap(reservoir_);
    for (ColumnOffset offset = count; offset < degree; ++offset) {
      const std::uint64_t score = entry_score(key, offset);
      if (score >= reservoir_.front().first) continue;
      std::ranges::pop_heap(reservoir_);
      reservoir_.back() = {score, offset};
      std::ranges::push_heap(reservoir_);
    }
    for (std::uint32_t i = 0; i < count; ++i) picks[i] = reservoir_[i].second;
    std::sort(picks, picks + count);
  }

  std::vector<std::pair<std::uint64_t, ColumnOffset>> reservoir_;  // A heap, highest on top.
};

}  // namespace hopd::kernels
