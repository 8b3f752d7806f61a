#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace hopd::daemon {

// Borrowed arrays to build into.
struct CscArrays {
  std::span<std::uint64_t> offsets;
  std::span<std::uint32_t> sources;
  std::span<std::uint64_t> edge_ids;  // Empty if each edge's id is its place in `sources`.
};

struct CscSizes {
  std::uint64_t num_edges = 0;
  std::uint64_t max_in_degree = 0;
  bool needs_edge_ids = false;
};

// A counting sort of edges by target that sees them twice and keeps none: the only memory besides
// the result is a counter a node. It trusts neither pass, and throws hopd::Error if they differ.
class CscBuilder {
 public:
  using Ids = std::span<const std::uint32_t>;

  CscBuilder(std::uint64_t num_nodes, std::uint64_t input_edges, bool undirected);

  // The first pass. A directed graph's sources are not read.
  void count(Ids sources, Ids targets);
  bool has_counted() const { return counted_ == input_edges_; }
  CscSizes sizes() const;

  // The second pass, into arrays of those sizes.
  void begin_placing(CscArrays arrays);
  void place(Ids sources, Ids targets);
  bool has_placed() const { return placed_ == input_edges_ && stored_ == arrays_.sources.size(); }

 private:
  void check_nodes(Ids nodes) const;
  void append(std::uint32_t source, std::uint32_t target, std::uint64_t id);

  std::uint64_t input_edges_;
  bool undirected_;
  std::vector<std::uint64_t> cursors_;  // Each column's degree, then where its next entry goes.
  std::uint64_t counted_ = 0;
  std::uint64_t placed_ = 0;
  std::uint64_t stored_ = 0;
  std::uint32_t last_target_ = 0;
  bool in_column_order_ = true;
  CscArrays arrays_;
};

// The sizes of `csc` with only the first of each column's repeated sources, and that graph itself.
CscSizes coalesced_sizes(CscArrays csc);
void coalesce(CscArrays csc, CscArrays result);

}  // namespace hopd::daemon
