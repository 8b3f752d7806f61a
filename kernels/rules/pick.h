// Which entries of one column a hop takes. CPU and CUDA both compile these rules, and only the
// request and the column's degree choose among them, so every device draws the same entries.
#pragma once

#include <hopd/strategy.h>

#include "kernels/rules/csc.h"
#include "kernels/rules/random.h"
#include "kernels/rules/shuffle.h"
#include "kernels/rules/weights.h"
#include "kernels/rules/window.h"

namespace hopd::kernels {

using hopd::Strategy;

// Restricts a column by a value given for each target. `until` and `before` admit the entries up to
// a time. `source` admits only the first entry from a given node.
enum class Limit : std::uint8_t { none, until, before, source };

inline constexpr std::uint32_t kWholeColumn = 0xffffffff;

// Floyd's method compares each draw with all before it. Past this fanout, a shuffle is cheaper.
inline constexpr std::uint32_t kMaxFloydFanout = 64;

struct PickRule {
  Strategy strategy;
  bool replace;          // Only if the strategy allows it, and never with kWholeColumn.
  std::uint32_t fanout;  // Or kWholeColumn.
  Limit limit;
  Window window;  // Only with `until` or `before`.

  // Whether the rule may leave gaps on a partitioned graph, where only whole degrees are known.
  HOPD_HOST_DEVICE constexpr bool leaves_gaps() const {
    return limit != Limit::none || strategy == Strategy::weighted;
  }

  HOPD_HOST_DEVICE constexpr bool suits(const CscView& graph) const {
    const bool needs_times = limit == Limit::until || limit == Limit::before;
    const bool needs_weights = strategy == Strategy::weighted;
    if (graph.overlay.is_present)
      return (!needs_weights || graph.overlay.has_weights) &&
             (!needs_times || graph.overlay.has_times);
    // A part without edges has no arrays, and none are read.
    return graph.sources == nullptr || ((!needs_weights || graph.log_weights != nullptr) &&
                                        (!needs_times || graph.times != nullptr));
  }
};

// How many of the column's edges are earlier than `limit`, or if not `strictly`, no later.
HOPD_HOST_DEVICE inline ColumnOffset count_earlier(const CscView& graph, Column column, Time limit,
                                                   bool strictly) {
  const auto admits = [&](ColumnOffset offset) {
    const Time time = graph.time(graph.entry(column, offset));
    return strictly ? time < limit : time <= limit;
  };
  if (column.degree == 0) return 0;
  const ColumnOffset last = last_where(column.degree, admits);
  return admits(last) ? last + 1 : 0;
}

// The range of `column` that the limit admits. The rules below treat it as the whole column.
HOPD_HOST_DEVICE inline Column column_within(const CscView& graph, Column column,
                                             const PickRule& rule, Time limit) {
  if (rule.limit == Limit::source) {
    for (ColumnOffset offset = 0; offset < column.degree; ++offset) {
      if (graph.source(graph.entry(column, offset)) == limit)
        return {column.begin + offset, 1, column.change};
    }
    return {column.begin, 0, column.change};
  }
  column.degree = count_earlier(graph, column, limit, rule.limit == Limit::before);
  if (rule.window.kind == Window::Kind::none) return column;
  const ColumnOffset too_old = count_earlier(graph, column, rule.window.start_for(limit), true);
  return {column.begin + too_old, column.degree - too_old, column.change};
}

enum class Method : std::uint8_t {
  run,            // The first `count` entries, or for `latest` the last: pick_independent.
  replacement,    // `count` independent draws: pick_independent.
  floyd,          // pick_floyd.
  shuffle,        // The start of a shuffled column: see shuffle.h.
  lowest_scores,  // The `count` lowest by Draws::score, ties by offset, listed in column order.
};

struct PickPlan {
  Method method;
  std::uint32_t count;
};

// The count never falls as the degree grows, and a larger degree never brings `run` back. So the
// plan for a graph's largest column bounds the plans of all others.
HOPD_HOST_DEVICE constexpr PickPlan plan_column(PickRule rule, ColumnOffset degree) {
  if (degree == 0 || rule.fanout == 0) return {Method::run, 0};
  if (rule.replace) return {Method::replacement, rule.fanout};
  if (degree <= rule.fanout) return {Method::run, degree};
  if (rule.strategy == Strategy::first || rule.strategy == Strategy::latest) {
    return {Method::run, rule.fanout};
  }
  if (rule.strategy != Strategy::uniform) return {Method::lowest_scores, rule.fanout};
  return {rule.fanout <= kMaxFloydFanout ? Method::floyd : Method::shuffle, rule.fanout};
}

HOPD_HOST_DEVICE constexpr std::uint32_t scores_for(PickPlan plan, ColumnOffset degree) {
  return plan.method == Method::lowest_scores ? degree : 0;
}

// Whether Draws::pick_independent gives the method's picks.
HOPD_HOST_DEVICE constexpr bool is_independent(Method method) {
  return method == Method::run || method == Method::replacement;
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

// A score leaves its lowest bits clear, so that a short column's offset can share its word.
inline constexpr int kSpareScoreBits = 13;
inline constexpr std::uint64_t kScoreMask = kHighestScore << kSpareScoreBits;

// How many entries to expect under a bound, so that it is rarely fewer than `count`.
HOPD_HOST_DEVICE constexpr std::uint32_t likely_count(std::uint32_t count) {
  return count < kNone / 2 ? count + count / 2 + 7 : kNone;
}

// The draws of one target.
struct Draws {
  const CscView& graph;
  Strategy strategy;
  RandomKey key;
  Column column;

  HOPD_HOST_DEVICE ColumnOffset pick_independent(PickPlan plan, std::uint32_t draw) const {
    if (plan.method == Method::run) {
      return strategy == Strategy::latest ? column.degree - plan.count + draw : draw;
    }
    if (strategy != Strategy::weighted) return random_below(key, draw, column.degree);
    return pick_by_weight([&](ColumnOffset offset) { return sum_to(offset); }, column.degree,
                          random_bits(key, draw));
  }

  // Keeping the k lowest of independent scores makes every subset of k entries equally likely.
  HOPD_HOST_DEVICE std::uint64_t score(ColumnOffset offset) const {
    const std::uint64_t bits = bits_of(offset);
    return kScoreMask &
           (strategy == Strategy::weighted ? weighted_score(bits, weight_of(offset)) : bits);
  }

  // A lower bound on the score, which is quicker and rules out most entries.
  HOPD_HOST_DEVICE std::uint64_t rough_score(std::uint64_t bits, ColumnOffset offset) const {
    return strategy == Strategy::weighted ? rough_weighted_score(bits, weight_of(offset))
                                          : bits & kScoreMask;
  }

  // The exact score if it is at most `bar`, and otherwise some number above `bar`.
  HOPD_HOST_DEVICE std::uint64_t score(ColumnOffset offset, std::uint64_t bar) const {
    const std::uint64_t rough = rough_score(bits_of(offset), offset);
    return strategy == Strategy::weighted && rough <= bar ? score(offset) : rough;
  }

  // A bound that at least `count` scores are nearly always under. It affects only speed.
  HOPD_HOST_DEVICE std::uint64_t likely_score_bound(std::uint32_t count) const {
    const std::uint64_t expected = likely_count(count);
    if (strategy != Strategy::weighted) {
      return expected >= column.degree ? kHighestScore : (kNone / column.degree * expected) << 32;
    }
    if (2 * expected >= column.degree) return kHighestScore;
    return weighted_score_bound(weight_of(0), sum_to(0), sum_to(column.degree - 1),
                                static_cast<std::uint32_t>(expected));
  }

  HOPD_HOST_DEVICE std::uint64_t bits_of(ColumnOffset offset) const {
    return random_bits(
        key, strategy == Strategy::labor ? graph.source(graph.entry(column, offset)) : offset);
  }

  HOPD_HOST_DEVICE LogWeight weight_of(ColumnOffset offset) const {
    return graph.log_weight(graph.entry(column, offset));
  }

  HOPD_HOST_DEVICE std::uint64_t sum_to(ColumnOffset offset) const {
    return graph.weight_sum(graph.entry(column, offset));
  }
};

// LABOR-0 (Balin and Catalyurek, 2023) gives a source the same score in every target of a hop.
HOPD_HOST_DEVICE constexpr RandomKey key_for(Strategy strategy, RandomKey hop, Position position) {
  return strategy == Strategy::labor ? hop : target_key(hop, position);
}

// A target's count depends on its degree alone, so a pick may be no edge: here, an entry of weight
// 0, which is picked last. Such a pick is a *gap*. Its source is kNone, and `merge` removes it.
HOPD_HOST_DEVICE inline bool is_gap(const CscView& graph, Strategy strategy, EdgeOffset entry) {
  return strategy == Strategy::weighted && graph.log_weight(entry) == 0;
}

// Edges that become gaps wherever they are drawn. The keys are borrowed.
struct Excluded {
  const std::uint64_t* keys;  // Sorted edge ids if `by_id`, or else source << 32 | target.
  std::uint32_t count;
  bool by_id;

  // Needs count > 0.
  HOPD_HOST_DEVICE bool has(NodeId source, NodeId target, EdgeOffset id) const {
    const std::uint64_t key = by_id ? id : (std::uint64_t{source} << 32) | target;
    return keys[last_where(count, [&](std::uint32_t i) { return keys[i] <= key; })] == key;
  }
};

}  // namespace hopd::kernels
