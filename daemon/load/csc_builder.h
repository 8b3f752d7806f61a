// A counting sort of edges by target that sees them twice and keeps none: the only memory besides
// the result is one counter per node. It trusts neither pass, and throws Error if they differ.
#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "daemon/graph/views.h"
#include "libclient/protocol/limits.h"

namespace hopd::daemon {

// Unless `holds`, throws hopd::Error saying that the graph is not what the client announced.
void require_as_planned(bool holds);

struct CscSizes {
  std::uint64_t num_edges = 0;
  std::uint64_t max_in_degree = 0;
  bool needs_edge_ids = false;
};

using NodeSpan = std::span<const std::uint32_t>;

struct StoredEdge {
  std::uint32_t source;
  std::uint32_t target;
  std::uint64_t id;
  std::uint64_t weight_bits;
  std::int64_t time;
};

// As in wire::LoadEdges, each list is empty or has an entry for each edge of a piece.
struct PieceValues {
  std::vector<double> weights;
  std::vector<std::int64_t> times;
  std::vector<std::int64_t> reverse_times;
};

// Input edges whose nodes have been checked.
struct EdgePiece {
  NodeSpan sources;
  NodeSpan targets;
  std::uint64_t first_id;
  bool undirected;
  PieceValues values;
  std::uint32_t relation = 0;

  // Calls visit(StoredEdge) for each edge to store. An undirected edge gives two, unless a loop.
  template <class Visit>
  void for_each_stored(Visit visit) const {
    for (std::size_t i = 0; i < targets.size(); ++i) {
      if (targets[i] == protocol::kLeftOut) continue;
      StoredEdge edge{sources[i], targets[i], first_id + i};
      if (!values.weights.empty())
        edge.weight_bits = std::bit_cast<std::uint64_t>(values.weights[i]);
      if (!values.times.empty()) edge.time = values.times[i];
      visit(edge);
      if (!undirected || edge.source == edge.target) continue;
      std::swap(edge.source, edge.target);
      if (!values.reverse_times.empty()) edge.time = values.reverse_times[i];
      visit(edge);
    }
  }
};

class EdgeCounter {
 public:
  EdgeCounter(std::uint64_t num_sources, std::uint64_t num_targets, std::uint64_t input_edges,
              bool undirected, bool sorted_by_time = false);

  // The first pass. A directed graph's sources are not read.
  void count(NodeSpan sources, NodeSpan targets);
  bool has_counted() const { return counted_ == input_edges_; }

  // These need `has_counted()`.
  CscSizes sizes() const;
  std::span<const std::uint64_t> degrees() const { return degrees_; }
  std::vector<std::uint64_t> take_degrees() { return std::move(degrees_); }

  // The second pass.
  EdgePiece check_again(NodeSpan sources, NodeSpan targets);
  bool has_seen_again() const { return seen_again_ == input_edges_; }

 private:
  void check_nodes(NodeSpan sources, NodeSpan targets) const;

  std::uint64_t num_sources_;
  std::uint64_t num_targets_;
  std::uint64_t input_edges_;
  bool undirected_;
  std::vector<std::uint64_t> degrees_;
  std::uint64_t counted_ = 0;
  std::uint64_t seen_again_ = 0;
  std::uint32_t last_target_ = 0;
  bool in_column_order_;
};

using EdgeCounters = std::vector<EdgeCounter>;  // One for each relation.

class ColumnFiller {
 public:
  // `arrays.offsets` must be filled in. The memory of `spare` is reused, and its values ignored.
  ColumnFiller(CscArrays arrays, std::vector<std::uint64_t> spare);

  // Returns the edge's place in the sources.
  std::uint64_t append(const StoredEdge& edge, std::uint32_t column) {
    if (column >= cursors_.size()) require_as_planned(false);
    const std::uint64_t entry = cursors_[column]++;
    if (entry >= arrays_.offsets[column + std::size_t{1}] || entry >= arrays_.sources.size()) {
      require_as_planned(false);
    }
    arrays_.sources[entry] = edge.source;
    if (stores_ids()) arrays_.edge_ids[entry] = edge.id;
    if (has_weights()) arrays_.weight_sums[entry] = edge.weight_bits;
    if (has_times()) arrays_.times[entry] = edge.time;
    ++stored_;
    return entry;
  }

  bool stores_ids() const { return !arrays_.edge_ids.empty(); }
  bool has_weights() const { return !arrays_.weight_sums.empty(); }
  bool has_times() const { return !arrays_.times.empty(); }
  std::uint64_t size() const { return stored_; }
  bool is_full() const { return stored_ == arrays_.sources.size(); }

 private:
  CscArrays arrays_;
  std::vector<std::uint64_t> cursors_;  // Where each column's next entry goes.
  std::uint64_t stored_ = 0;
};

// Call this once every edge is in place. It sorts each column stably by time, and converts the
// weights to the form that the kernels read.
void settle_columns(CscArrays csc);

}  // namespace hopd::daemon
