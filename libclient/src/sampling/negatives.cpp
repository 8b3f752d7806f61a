#include "libclient/src/sampling/negatives.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <set>

#include "libclient/src/sampling/requests.h"

namespace hopd::detail {
namespace {

constexpr double kMostAmount = 1 << 20;

// Even if 9 in 10 candidates are edges, only one negative in 10^11 fails this many draws.
constexpr int kMostRedraws = 256;

// Finds which pairs are edges: in the shared copy, or by a subgraph request if it is partitioned
// or has an overlay.
std::set<NodePair> edges_among(const Graph& graph, const RelationInfo& relation,
                               const std::vector<NodePair>& pairs) {
  std::set<NodePair> found;
  if (graph.info().parts.empty() && graph.info().overlay_bytes == 0) {
    const Csc csc = graph.csc(relation.name);
    const auto* const sources = static_cast<const std::uint32_t*>(csc.sources.data());
    for (const auto& [source, target] : pairs) {
      const std::span column(sources + csc.offsets[target], sources + csc.offsets[target + 1]);
      if (std::ranges::find(column, source) != column.end()) found.emplace(source, target);
    }
    return found;
  }
  std::map<std::string, std::vector<std::int64_t>> ends;
  for (const auto& [source, target] : pairs) {
    ends[relation.source_type].push_back(source);
    ends[relation.target_type].push_back(target);
  }
  std::vector<TypedIds> lists;
  lists.reserve(ends.size());
  for (auto& [type, nodes] : ends) lists.push_back({type, nodes = distinct(std::move(nodes))});
  const Batch among = graph.subgraph_typed(lists);
  const SampledEdges& edges = graph.info().is_typed() ? among.relations.at(relation.name) : among;
  for (std::size_t i = 0; i < edges.row.size(); ++i) {
    found.emplace(ends[relation.source_type][edges.row[i]],
                  ends[relation.target_type][edges.col[i]]);
  }
  return found;
}

void check_amount(const LinkOptions& links) {
  const bool whole =
      links.negatives != Negatives::triplet || std::floor(links.amount) == links.amount;
  if (links.amount > 0 && links.amount <= kMostAmount && whole) return;
  throw Error(ErrorCode::invalid_argument,
              fmt::format("the amount of negatives is {}. Give one above 0 and up to {}; for "
                          "triplets, a whole number.",
                          links.amount, kMostAmount));
}

[[noreturn]] void refuse_to_redraw(NodePair last) {
  throw Error(ErrorCode::invalid_argument,
              fmt::format("{} draws found no negative that is allowed; the last was {} to {}. The "
                          "graph is too dense there, or has too few nodes at that time: leave the "
                          "negatives unchecked.",
                          kMostRedraws, last.first, last.second));
}

}  // namespace

NodePool::NodePool(const NodeTypeInfo& type, Holes holes, std::shared_ptr<const TimeOrder> by_time,
                   std::span<const double> weights, std::string_view what)
    : size_(type.num_nodes - holes.size()), holes_(std::move(holes)) {
  if (by_time && size_ > 0 && by_time->nodes.size() == size_) by_time_ = std::move(by_time);
  if (weights.empty()) return;
  if (std::ssize(weights) != type.num_nodes) {
    throw Error(ErrorCode::invalid_argument,
                fmt::format("there are {} weights for the negatives' {}, but {} nodes. Give one "
                            "for each.",
                            weights.size(), what, type.num_nodes));
  }
  double sum = 0;
  weight_sums_.reserve(size_);
  for (std::size_t place = 0; place < size_; ++place) {
    weight_sums_.push_back(sum += weights[node_at(place)]);
  }
  if (!std::isnormal(sum) || std::ranges::min(weights) < 0) {
    throw Error(ErrorCode::invalid_argument,
                fmt::format("the weights for the negatives' {} go down to {}, and add up to {}. "
                            "Give finite weights of 0 or more, and some above 0.",
                            what, std::ranges::min(weights), sum));
  }
  fewest_ += std::ranges::upper_bound(weight_sums_, 0.0) - weight_sums_.begin();
}

std::int64_t NodePool::draw(std::int64_t time, bool strict, std::uint64_t bits) const {
  std::size_t existing = size_;
  if (by_time_) {
    const std::vector<std::int64_t>& times = by_time_->times;
    const auto end =
        strict ? std::ranges::lower_bound(times, time) : std::ranges::upper_bound(times, time);
    existing = std::max<std::size_t>(end - times.begin(), fewest_);
  }
  if (weight_sums_.empty()) {
    return node_at(static_cast<std::size_t>((__uint128_t{bits} * existing) >> 64));
  }
  // The point is above 0, so that the first sum to reach it belongs to a node with weight.
  const double point =
      std::max(static_cast<double>((bits >> 11) + 1) * 0x1p-53 * weight_sums_[existing - 1],
               std::numeric_limits<double>::denorm_min());
  return node_at(std::ranges::lower_bound(weight_sums_, point) - weight_sums_.begin());
}

std::int64_t NodePool::node_at(std::size_t place) const {
  return by_time_ ? by_time_->nodes[place] : holes_.node_at(place);
}

NegativeSampler::NegativeSampler(const std::shared_ptr<GraphHandle>& graph,
                                 const LinkOptions& links, bool timed)
    : graph_(graph),
      relation_(graph->info().relation(links.relation)),
      amount_(links.amount),
      checks_(links.check_negatives),
      avoids_loops_(links.avoid_loops && relation_.source_type == relation_.target_type),
      avoids_repeats_(links.avoid_repeats) {
  check_amount(links);
  const auto pool = [&](const std::string& type, std::span<const double> weights,
                        const char* what) {
    const NodeTypeInfo& nodes = graph->info().node_type(type);
    return NodePool(nodes, Holes(*graph, nodes), timed ? graph->time_order(graph_, nodes) : nullptr,
                    weights, what);
  };
  if (links.negatives == Negatives::binary) {
    sources_ = pool(relation_.source_type, links.source_weights, "sources");
  }
  if (links.negatives != Negatives::none) {
    targets_ = pool(relation_.target_type, links.target_weights, "targets");
  }
}

std::size_t NegativeSampler::count_for(std::size_t links) const {
  return targets_ ? static_cast<std::size_t>(std::ceil(static_cast<double>(links) * amount_)) : 0;
}

std::vector<NodePair> NegativeSampler::draw(std::span<const std::int64_t> sources,
                                            std::span<const std::int64_t> times, bool strict,
                                            std::uint64_t seed) const {
  if (!targets_) return {};
  std::mt19937_64 random(seed);
  const auto any_of = [&](const NodePool& pool, std::size_t link) {
    return pool.draw(times.empty() ? 0 : times[link], strict, random());
  };
  std::vector<NodePair> negatives(count_for(sources.size()));
  std::vector<std::size_t> open(negatives.size());
  std::iota(open.begin(), open.end(), 0);
  std::set<NodePair> accepted;
  for (int draws = 0; !open.empty(); ++draws) {
    if (draws > kMostRedraws) refuse_to_redraw(negatives[open.front()]);
    std::vector<NodePair> drawn;
    for (const std::size_t i : open) {
      const std::size_t link = i % sources.size();
      negatives[i].first = sources_ ? any_of(*sources_, link) : sources[link];
      negatives[i].second = any_of(*targets_, link);
      drawn.push_back(negatives[i]);
    }
    const std::set<NodePair> edges =
        checks_ ? edges_among(graph_, relation_, drawn) : std::set<NodePair>();
    std::vector<std::size_t> refused;
    for (const std::size_t i : open) {
      const NodePair pair = negatives[i];
      if (edges.contains(pair) || (avoids_loops_ && pair.first == pair.second) ||
          (avoids_repeats_ && draws < kMostRedraws / 2 && !accepted.insert(pair).second)) {
        refused.push_back(i);
      }
    }
    open = std::move(refused);
  }
  return negatives;
}

}  // namespace hopd::detail
