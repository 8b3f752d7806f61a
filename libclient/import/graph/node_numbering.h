// Numbers one type's nodes: those that the edges name, and those that only a node table does.
#pragma once

#include <span>

#include "libclient/import/graph/edge_collector.h"
#include "libclient/import/graph/node_finder.h"

namespace hopd::import {

// Until `finish`, a node is known by a key: its number among the edges' nodes, or one past those.
// It borrows the nodes.
class NodeNumbering {
 public:
  NodeNumbering(NodeFile& nodes, const ReadOptions& options);

  const NodeFile& nodes() const { return nodes_; }

  // Finds only the edges' nodes, and only until `finish`.
  const NodeFinder& finder();

  // Adds the node if it is new. Throws Fault, whose message ends in `remedy`.
  std::uint32_t key_of(std::string_view id, const std::string& remedy);

  // Where ids are mapped, the first table's nodes get the first numbers, in its order.
  void order_by(std::span<const std::uint32_t> keys);

  // An array has a row for each number, so all of them are nodes.
  void expect_array() { has_array_ = true; }

  // Keeps or maps the ids, and says which. Returns the new number of each of the edges' nodes, or
  // nothing if all stay as they are. Throws hopd::Error.
  std::span<const std::uint32_t> finish(Remarks& remarks);

  std::uint32_t number_of(std::uint32_t key) const {
    return numbers_.empty() ? key : numbers_[key];
  }

 private:
  void check_may_add(std::string_view id, const std::string& remedy);
  bool is_hole(std::uint32_t key) const { return key < is_hole_.size() && is_hole_[key]; }
  std::string id_of(std::uint32_t key) const;
  bool keep_ids();
  void map_ids();
  void describe(Remarks& remarks) const;

  NodeFile& nodes_;
  IdPolicy policy_;
  LoadLimits limits_;
  std::uint32_t first_added_;  // The key.
  std::optional<NodeFinder> finder_;
  std::vector<bool> is_hole_;
  IdTable<std::string> added_;
  std::vector<std::string> added_ids_;  // From `finish` on.
  bool takes_names_ = false;
  bool has_padded_ids_ = false;  // Such as 007, which is then not 7.
  bool has_array_ = false;
  std::vector<std::uint32_t> order_;  // Keys. Some are repeated.
  std::vector<std::uint32_t> numbers_;
};

}  // namespace hopd::import
