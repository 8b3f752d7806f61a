// Random walks, from a node to one of its sources. They go in rounds: a walker draws a few
// candidates, and moves to the first that it accepts. node2vec (Grover and Leskovec, 2016) accepts
// by where the walker came from, so a round needs one column to draw from and one to search.
#pragma once

#include "kernels/rules/pick.h"

namespace hopd::kernels {

struct WalkRule {
  std::uint64_t seed;
  std::uint32_t relation;
  std::uint32_t length;  // In steps.
  Strategy strategy;     // `uniform` or `weighted`.
  std::uint32_t draws;   // How many candidates a round draws.

  // A candidate is accepted if a random 32-bit number is at most the threshold for its kind.
  std::uint32_t back;  // The candidate is the previous node.
  std::uint32_t near;  // The candidate is a source of the previous node.
  std::uint32_t far;

  std::uint64_t most_work;  // A job fails if its draws and searched entries exceed this.

  HOPD_HOST_DEVICE bool searches() const { return near != far; }

  // Whether candidates may be refused, in which case a walk's time has no bound beforehand.
  bool may_refuse() const { return back != near || searches(); }

  // The most draws that a step can be expected to take.
  std::uint32_t bias() const {
    const std::uint32_t least = back < near ? back : near;
    return UINT32_MAX / (far < least ? far : least);
  }

  // A round draws what a sample with this seed and fanout would, so that any rank can draw it.
  HOPD_HOST_DEVICE std::uint64_t seed_of(std::uint32_t round) const {
    return random_bits(random_bits(seed, 1), round);
  }
  HOPD_HOST_DEVICE PickRule pick_rule() const { return {strategy, true, draws, Limit::none}; }
  HOPD_HOST_DEVICE RandomKey key_of(std::uint32_t round, Position walker) const {
    return target_key(hop_key(seed_of(round), 0, relation), walker);
  }
};

// Sorted copies of a relation's longest columns, for binary search in place of a scan. Borrowed.
struct SortedHubs {
  static constexpr ColumnOffset kLeastDegree = 1024;
  static constexpr std::uint64_t kSearchWork = 64;  // Counted as so many scanned entries.

  struct Hub {
    EdgeOffset column;  // Where the column begins in the base arrays. `copy` indexes `sources`.
    EdgeOffset copy;
    ColumnOffset degree;
  };

  const Hub* hubs = nullptr;  // Sorted by column. All of kLeastDegree or more, or none.
  const NodeId* sources = nullptr;
  std::uint32_t count = 0;

  // The hub that has exactly these entries of the base arrays, or null.
  HOPD_HOST_DEVICE const Hub* find(EdgeOffset begin, ColumnOffset degree) const {
    if (count == 0 || degree < kLeastDegree) return nullptr;
    const Hub* const hub =
        hubs + last_where(count, [&](std::uint32_t i) { return hubs[i].column <= begin; });
    return hub->column == begin && hub->degree == degree ? hub : nullptr;
  }

  HOPD_HOST_DEVICE bool has(const Hub& hub, NodeId source) const {
    const NodeId* const sorted = sources + hub.copy;
    return sorted[last_where(hub.degree, [&](std::uint32_t i) { return sorted[i] <= source; })] ==
           source;
  }
};

enum class Verdict : std::uint8_t { accept, refuse, if_near, if_far };

struct Walker {
  NodeId* path;  // length + 1 nodes.
  NodeId current;
  NodeId last = kNone;
  std::uint32_t steps = 0;

  HOPD_HOST_DEVICE Walker(NodeId* nodes, NodeId start) : path(nodes), current(start) {
    path[0] = start;
  }

  HOPD_HOST_DEVICE void move_to(NodeId node) {
    last = current;
    path[++steps] = current = node;
  }

  // Continues a walk whose first `taken` steps, at least one, are already in `path`.
  HOPD_HOST_DEVICE void resume(std::uint32_t taken) {
    steps = taken;
    last = path[steps - 1];
    current = path[steps];
  }

  // Fills the rest of the path with the current node, as at a dead end.
  HOPD_HOST_DEVICE void stay(const WalkRule& rule) {
    while (steps < rule.length) move_to(current);
  }

  // `degree` is the current node's.
  HOPD_HOST_DEVICE Verdict judge(const WalkRule& rule, RandomKey key, ColumnOffset degree,
                                 std::uint32_t draw, NodeId candidate) const {
    if (steps == 0 || degree == 1) return Verdict::accept;
    const auto chance = static_cast<std::uint32_t>(random_bits(key, rule.draws + draw));
    const bool if_near = chance <= (candidate == last ? rule.back : rule.near);
    const bool if_far = chance <= (candidate == last ? rule.back : rule.far);
    if (if_near == if_far) return if_near ? Verdict::accept : Verdict::refuse;
    return if_near ? Verdict::if_near : Verdict::if_far;
  }

  // Runs one round on a whole graph, and returns its work. has(column, source) scans a column.
  template <class Has>
  HOPD_HOST_DEVICE std::uint64_t play(const CscView& graph, const SortedHubs& hubs,
                                      const WalkRule& rule, RandomKey key, Has has) {
    const Column column = graph.column(current);
    const PickPlan plan = plan_column(rule.pick_rule(), column.degree);
    const Draws draws{graph, rule.strategy, key, column};
    std::uint64_t work = 0;
    for (std::uint32_t draw = 0; draw < rule.draws; ++draw) {
      const EdgeOffset entry =
          plan.count > 0 ? graph.entry(column, draws.pick_independent(plan, draw)) : 0;
      if (plan.count == 0 || is_gap(graph, rule.strategy, entry)) {
        stay(rule);
        break;
      }
      const NodeId candidate = graph.source(entry);
      const Verdict verdict = judge(rule, key, column.degree, draw, candidate);
      ++work;
      if (verdict == Verdict::refuse) continue;
      if (verdict != Verdict::accept) {
        Column behind = graph.column(last);
        const SortedHubs::Hub* const hub = hubs.find(behind.begin, graph.kept(behind));
        if (hub != nullptr)
          behind = {behind.begin + hub->degree, behind.degree - hub->degree, behind.change};
        work += (hub != nullptr ? SortedHubs::kSearchWork : 0) + behind.degree;
        const bool is_near =
            (hub != nullptr && hubs.has(*hub, candidate)) || has(behind, candidate);
        if (is_near != (verdict == Verdict::if_near)) continue;
      }
      move_to(candidate);
      break;
    }
    return work;
  }
};

}  // namespace hopd::kernels
