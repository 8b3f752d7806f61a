// Numbers one type's nodes, whether the edges name them or only a node table does.
#pragma once

#include <span>

#include "libclient/import/graph/node_finder.h"
#include "libclient/import/graph/read_options.h"
#include "libclient/import/text/id_table.h"

namespace hopd::import {

// Until `finish`, a node is known by a key. The edges' nodes have their numbers as keys, and the
// nodes that tables add get the keys after those. The class borrows `nodes`.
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

  // Keeps or maps the ids, and notes which in `remarks`. Returns the new number of each of the
  // edges' nodes, or nothing if none changes. Throws hopd::Error.
  std::span<const std::uint32_t> finish(Remarks& remarks);

  // In place of `finish`: the ids of the keys that the tables added.
  std::vector<std::string> take_added_ids() { return added_.take_ids(); }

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
  std::uint32_t first_added_;  // The key of the first node that a table adds.
  std::optional<NodeFinder> finder_;
  std::vector<bool> is_hole_;
  IdTable<std::string> added_;
  std::vector<std::string> added_ids_;  // Filled by `finish`.
  bool takes_names_ = false;
  bool has_padded_ids_ = false;  // Ids such as 007 occur, and so differ from 7.
  bool has_array_ = false;
  std::vector<std::uint32_t> order_;  // Keys in the tables' order, with repeats.
  std::vector<std::uint32_t> numbers_;
};

}  // namespace hopd::import
