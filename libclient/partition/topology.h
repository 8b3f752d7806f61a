#pragma once

#include "kernels/hotness.h"
#include "libclient/import/graph/graph_file.h"

namespace hopd::partition {

using Nodes = std::vector<std::uint32_t>;

// A graph as it will be stored, for the partitioners. It borrows the file's edges.
class Topology {
 public:
  Topology(const import::EdgeFile& file, std::uint64_t num_nodes, const LoadOptions& options);
  Topology(const Topology&) = delete;
  Topology& operator=(const Topology&) = delete;

  const kernels::EdgeListView& edges() const { return edges_; }
  std::uint32_t num_nodes() const { return static_cast<std::uint32_t>(degrees_.size()); }
  std::uint64_t num_edges() const { return num_edges_; }
  std::uint32_t degree(std::uint32_t node) const { return degrees_[node]; }

  // Returns the bytes that the node's column adds to a rank's part of the graph.
  std::uint64_t column_bytes(std::uint32_t node) const;

 private:
  Nodes kept_sources_;  // Filled only if repeated edges are dropped.
  Nodes kept_targets_;
  Nodes degrees_;
  std::uint64_t num_edges_ = 0;
  bool stores_ids_ = false;
  kernels::EdgeListView edges_;
};

}  // namespace hopd::partition
