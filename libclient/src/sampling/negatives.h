// Drawing the negatives of a batch of links, from the batch's random seed.
#pragma once

#include <hopd/graph.h>

#include <optional>
#include <span>

#include "libclient/src/graph/holes.h"

namespace hopd::detail {

using NodePair = std::pair<std::int64_t, std::int64_t>;

// The nodes that one end of a negative may be.
class NodePool {
 public:
  // `by_time` is null if the links have no times. Without `weights`, all nodes are equally likely.
  NodePool(const NodeTypeInfo& type, Holes holes, std::shared_ptr<const TimeOrder> by_time,
           std::span<const double> weights, std::string_view what);

  // Returns one of the nodes that exist at `time` (with `strict`, before it), chosen by 64 random
  // bits. If none of those can be drawn, it returns the earliest node that can.
  std::int64_t draw(std::int64_t time, bool strict, std::uint64_t bits) const;

 private:
  std::int64_t node_at(std::size_t place) const;

  std::size_t size_;
  Holes holes_;
  std::shared_ptr<const TimeOrder> by_time_;  // Null unless links and nodes both have times.
  std::vector<double> weight_sums_;           // Running sums, in the order of node_at.
  std::size_t fewest_ = 1;                    // The shortest prefix with a drawable node.
};

// The constructor reads all the weights, so the batches of a stream or a queue share one sampler.
class NegativeSampler {
 public:
  NegativeSampler(const std::shared_ptr<GraphHandle>& graph, const LinkOptions& links, bool timed);

  std::size_t count_for(std::size_t links) const;

  // Negative i belongs to link i % sources.size(). `times` has one for each link, or is empty.
  std::vector<NodePair> draw(std::span<const std::int64_t> sources,
                             std::span<const std::int64_t> times, bool strict,
                             std::uint64_t seed) const;

 private:
  Graph graph_;
  const RelationInfo& relation_;
  double amount_;
  bool checks_;
  bool avoids_loops_;
  bool avoids_repeats_;
  std::optional<NodePool> sources_;  // Absent for triplets.
  std::optional<NodePool> targets_;  // Absent if there are no negatives.
};

}  // namespace hopd::detail
