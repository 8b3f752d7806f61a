#include "daemon/load/csc_builder.h"

#include <fmt/format.h>
#include <hopd/error.h>

#include <algorithm>
#include <utility>

#include "kernels/cpu/prefetch.h"

namespace hopd::daemon {
namespace {

constexpr std::size_t kPrefetchDistance = 64;

}  // namespace

void require_as_planned(bool holds) {
  if (holds) return;
  throw Error(ErrorCode::invalid_argument,
              "the graph changed while it was being loaded, and is not what was announced. Leave "
              "the arrays or the file alone until the load returns.");
}

EdgeCounter::EdgeCounter(std::uint64_t num_sources, std::uint64_t num_targets,
                         std::uint64_t input_edges, bool undirected, bool sorted_by_time)
    : num_sources_(num_sources),
      num_targets_(num_targets),
      input_edges_(input_edges),
      undirected_(undirected),
      degrees_(num_targets),
      in_column_order_(!sorted_by_time) {}

void EdgeCounter::check_nodes(NodeSpan sources, NodeSpan targets) const {
  static_assert(protocol::kLeftOut + 1 == 0);
  std::uint32_t past_targets = 0;
  std::uint32_t last_source = 0;
  for (const std::uint32_t node : targets) past_targets = std::max(past_targets, node + 1);
  for (const std::uint32_t node : sources) last_source = std::max(last_source, node);
  const bool targets_fit = past_targets <= num_targets_;
  if (targets_fit && (sources.empty() || last_source < num_sources_)) return;
  throw Error(ErrorCode::node_out_of_range,
              fmt::format("an edge names node {}, but the graph is to have {} nodes, numbered from "
                          "0. Raise the node count.",
                          targets_fit ? last_source : past_targets - 1,
                          targets_fit ? num_sources_ : num_targets_));
}

void EdgeCounter::count(NodeSpan sources, NodeSpan targets) {
  require_as_planned(targets.size() <= input_edges_ - counted_ &&
                     (!undirected_ || sources.size() == targets.size()));
  check_nodes(sources, targets);
  counted_ += targets.size();
  if (targets.empty()) return;
  in_column_order_ =
      in_column_order_ && last_target_ <= targets.front() && std::ranges::is_sorted(targets);
  last_target_ = targets.back();
  const auto prefetch = [&](std::size_t i) {
    if (targets[i] == protocol::kLeftOut) return;
    __builtin_prefetch(&degrees_[targets[i]], 1);
    if (undirected_) __builtin_prefetch(&degrees_[sources[i]], 1);
  };
  kernels::for_each_prefetched(targets.size(), kPrefetchDistance, prefetch, [&](std::size_t i) {
    if (targets[i] == protocol::kLeftOut) return;
    ++degrees_[targets[i]];
    if (undirected_ && sources[i] != targets[i]) {
      ++degrees_[sources[i]];
      in_column_order_ = false;
    }
  });
}

CscSizes EdgeCounter::sizes() const {
  CscSizes sizes{.needs_edge_ids = !in_column_order_};
  for (const std::uint64_t degree : degrees_) {
    sizes.num_edges += degree;
    sizes.max_in_degree = std::max(sizes.max_in_degree, degree);
  }
  if (sizes.max_in_degree <= protocol::kMaxInDegree) return sizes;
  throw Error(
      ErrorCode::limit_exceeded,
      fmt::format("one node has {} incoming edges, and hopd stores at most {}. Leave some out.",
                  sizes.max_in_degree, protocol::kMaxInDegree));
}

EdgePiece EdgeCounter::check_again(NodeSpan sources, NodeSpan targets) {
  require_as_planned(targets.size() <= input_edges_ - seen_again_ &&
                     sources.size() == targets.size());
  check_nodes(sources, targets);
  return {sources, targets, std::exchange(seen_again_, seen_again_ + targets.size()), undirected_};
}

ColumnFiller::ColumnFiller(CscArrays arrays, std::vector<std::uint64_t> spare)
    : arrays_(arrays), cursors_(std::move(spare)) {
  cursors_.assign(arrays.offsets.begin(), arrays.offsets.end() - 1);
}

}  // namespace hopd::daemon
