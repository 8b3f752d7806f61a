#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "daemon/server/sample_request.h"

namespace hopd::daemon {
namespace {

// A walk's steps are sequential, so no device can speed up a long walk.
constexpr std::uint64_t kMaxWalkLength = 4096;

// The greatest ratio among 1/p, 1 and 1/q. Rejection sampling may need that many draws for a step.
constexpr double kMaxBias = 10'000;

// On a cluster all of a round's candidates travel, whether or not the first is accepted.
constexpr std::uint32_t kMostDrawsARound = 16;

void set_bias(kernels::WalkRule& rule, double p, double q) {
  const double most = std::max({1 / p, 1.0, 1 / q});
  const double bias = most / std::min({1 / p, 1.0, 1 / q});
  const bool is_sound = p > 0 && q > 0 && bias <= kMaxBias;  // False for NaN.
  if (!is_sound) {
    refuse(
        fmt::format("p is {} and q is {}. Give numbers above 0 that are within a factor of "
                    "{} of each other, and of 1.",
                    p, q, kMaxBias));
  }
  const auto threshold = [&](double weight) {
    return static_cast<std::uint32_t>(weight / most * UINT32_MAX);
  };
  rule.back = threshold(1 / p);
  rule.near = threshold(1);
  rule.far = threshold(1 / q);
  rule.draws = std::min(static_cast<std::uint32_t>(std::ceil(bias)), kMostDrawsARound);
}

}  // namespace

void make_walk(kernels::Job& job, const wire::Walk& walk, Strategy strategy, const Graph& graph,
               std::size_t device, const Limits& limits) {
  const std::vector<RelationEntry>& relations = graph.manifest().relations;
  const bool weighted = strategy == Strategy::weighted;
  if (walk.relation() >= relations.size() || job.seed_lists.size() != 1 ||
      job.seed_lists[0].type != relations[walk.relation()].target_type ||
      job.seed_lists[0].type != relations[walk.relation()].source_type ||
      (!weighted && strategy != Strategy::uniform)) {
    refuse(
        "a walk draws uniformly or by weight, along a relation from its starts' type to "
        "that same type. Ask for such a one.");
  }
  if (weighted && !relations[walk.relation()].roles.has_weights()) {
    refuse(
        fmt::format("a weighted walk needs weights, and its edges in graph '{}' have none. "
                    "Load it with `weight`."_marked,
                    graph.name()));
  }
  // A round's searches are a job too, with a seed and an edge for each candidate.
  const bool round_fits = job.seeds.size() * 2 * kMostDrawsARound <= kernels::kMaxJobSize;
  if (walk.length() > kMaxWalkLength || job.seeds.size() * walk.length() > limits.sample_edges ||
      !round_fits) {
    throw Error(
        ErrorCode::limit_exceeded,
        fmt::format("the request has {} walks of {} steps, and the daemon allows {} steps in "
                    "one and {} in all. Ask for less, or raise limits.sample_edges in the "
                    "daemon's configuration.",
                    job.seeds.size(), walk.length(), kMaxWalkLength, limits.sample_edges));
  }
  kernels::WalkRule rule{.seed = job.seed,
                         .relation = walk.relation(),
                         .length = static_cast<std::uint32_t>(walk.length()),
                         .strategy = strategy,
                         .most_work = limits.scored_entries};
  set_bias(rule, walk.p(), walk.q());
  kernels::Walk operation{rule};
  if (rule.searches() && !graph.is_part())
    operation.find_hubs = [&graph, device, rule,
                           found = std::optional<kernels::SortedHubs>()]() mutable {
      if (!found) found = graph.base().sorted_hubs().on(device, rule.relation);
      return *found;
    };
  job.add_walk(std::move(operation));
}

}  // namespace hopd::daemon
