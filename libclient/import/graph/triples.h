#pragma once

#include "libclient/import/graph/graph_file.h"
#include "libclient/import/text/id_table.h"

namespace hopd::import {

inline constexpr std::string_view kTripleNodeType = "entity";

// The middle column of a file of heads, relations and tails. Throws Fault.
class RelationColumn {
 public:
  void add(std::string_view name);

  // Splits a plain graph into relations: edge i goes to the relation that call i of `add` named.
  // The relations are in order of first appearance.
  void split(GraphFile& graph) &&;

 private:
  IdTable<std::string> names_;
  std::vector<std::vector<std::uint64_t>> rows_;  // Each relation's edges.
  std::uint64_t count_ = 0;
};

}  // namespace hopd::import
