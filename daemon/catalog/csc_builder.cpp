#include "daemon/catalog/csc_builder.h"

#include <fmt/format.h>
#include <hopd/error.h>

#include <algorithm>
#include <utility>

#include "shm/graph_image.h"

namespace hopd::daemon {
namespace {

constexpr std::size_t kPrefetchDistance = 16;

void require_same_edges(bool same) {
  if (same) return;
  throw Error(ErrorCode::invalid_argument,
              "the edges changed while they were being loaded. Leave the arrays or the file alone "
              "until the load returns.");
}

// Calls keep(column, entry) for the first entry with each source in each column, in order.
template <class Keep>
void for_each_distinct(CscArrays csc, Keep keep) {
  const std::size_t num_nodes = csc.offsets.size() - 1;
  std::vector<std::uint32_t> last_column(num_nodes, shm::kMaxNodes);
  for (std::uint32_t column = 0; column < num_nodes; ++column) {
    for (std::uint64_t entry = csc.offsets[column]; entry < csc.offsets[column + 1]; ++entry) {
      if (std::exchange(last_column[csc.sources[entry]], column) != column) keep(column, entry);
    }
  }
}

}  // namespace

CscBuilder::CscBuilder(std::uint64_t num_nodes, std::uint64_t input_edges, bool undirected)
    : input_edges_(input_edges), undirected_(undirected), cursors_(num_nodes) {}

void CscBuilder::check_nodes(Ids nodes) const {
  std::uint32_t highest = 0;
  for (const std::uint32_t node : nodes) highest = std::max(highest, node);
  if (nodes.empty() || highest < cursors_.size()) return;
  throw Error(ErrorCode::node_out_of_range,
              fmt::format("an edge names node {}, but the graph is to have {} nodes, numbered from "
                          "0. Raise the node count.",
                          highest, cursors_.size()));
}

void CscBuilder::count(Ids sources, Ids targets) {
  require_same_edges(targets.size() <= input_edges_ - counted_ &&
                     (!undirected_ || sources.size() == targets.size()));
  check_nodes(targets);
  check_nodes(sources);
  counted_ += targets.size();
  for (std::size_t i = 0; i < targets.size(); ++i) {
    ++cursors_[targets[i]];
    in_column_order_ &= std::exchange(last_target_, targets[i]) <= targets[i];
    if (undirected_ && sources[i] != targets[i]) ++cursors_[sources[i]];
  }
}

CscSizes CscBuilder::sizes() const {
  CscSizes sizes;
  for (const std::uint64_t degree : cursors_) {
    sizes.num_edges += degree;
    sizes.max_in_degree = std::max(sizes.max_in_degree, degree);
  }
  if (sizes.max_in_degree > shm::kMaxInDegree) {
    throw Error(
        ErrorCode::limit_exceeded,
        fmt::format("one node has {} incoming edges, and hopd stores at most {}. Leave some "
                    "out.",
                    sizes.max_in_degree, shm::kMaxInDegree));
  }
  sizes.needs_edge_ids = !in_column_order_ || sizes.num_edges != input_edges_;
  return sizes;
}

void CscBuilder::begin_placing(CscArrays arrays) {
  arrays_ = arrays;
  arrays.offsets[0] = 0;
  for (std::size_t node = 0; node < cursors_.size(); ++node) {
    arrays.offsets[node + 1] = arrays.offsets[node] + cursors_[node];
    cursors_[node] = arrays.offsets[node];
  }
}

void CscBuilder::append(std::uint32_t source, std::uint32_t target, std::uint64_t id) {
  const std::uint64_t entry = cursors_[target]++;
  require_same_edges(entry < arrays_.offsets[target + std::size_t{1}] &&
                     (!arrays_.edge_ids.empty() || entry == id));
  arrays_.sources[entry] = source;
  if (!arrays_.edge_ids.empty()) arrays_.edge_ids[entry] = id;
  ++stored_;
}

void CscBuilder::place(Ids sources, Ids targets) {
  require_same_edges(targets.size() <= input_edges_ - placed_ && sources.size() == targets.size());
  check_nodes(targets);
  check_nodes(sources);
  for (std::size_t i = 0; i < targets.size(); ++i) {
    // Edges in random order miss the cache at every step, and each step needs the one before.
    if (!arrays_.edge_ids.empty() && i + 2 * kPrefetchDistance < targets.size()) {
      __builtin_prefetch(&cursors_[targets[i + 2 * kPrefetchDistance]]);
      __builtin_prefetch(&arrays_.offsets[targets[i + 2 * kPrefetchDistance]]);
      const std::uint64_t soon = cursors_[targets[i + kPrefetchDistance]];
      __builtin_prefetch(arrays_.sources.data() + soon, 1);
      __builtin_prefetch(arrays_.edge_ids.data() + soon, 1);
    }
    append(sources[i], targets[i], placed_ + i);
    if (undirected_ && sources[i] != targets[i]) append(targets[i], sources[i], placed_ + i);
  }
  placed_ += targets.size();
}

CscSizes coalesced_sizes(CscArrays csc) {
  CscSizes sizes{.needs_edge_ids = true};
  std::uint32_t current = 0;
  std::uint64_t degree = 0;
  for_each_distinct(csc, [&](std::uint32_t column, std::uint64_t /*entry*/) {
    degree = std::exchange(current, column) == column ? degree + 1 : 1;
    sizes.max_in_degree = std::max(sizes.max_in_degree, degree);
    ++sizes.num_edges;
  });
  return sizes;
}

void coalesce(CscArrays csc, CscArrays result) {
  std::ranges::fill(result.offsets, 0);
  std::uint64_t kept = 0;
  for_each_distinct(csc, [&](std::uint32_t column, std::uint64_t entry) {
    result.sources[kept] = csc.sources[entry];
    result.edge_ids[kept] = csc.edge_ids.empty() ? entry : csc.edge_ids[entry];
    result.offsets[column + std::size_t{1}] = ++kept;
  });
  for (std::size_t i = 1; i < result.offsets.size(); ++i) {
    result.offsets[i] = std::max(result.offsets[i], result.offsets[i - 1]);
  }
}

}  // namespace hopd::daemon
