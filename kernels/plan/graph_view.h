// A graph as one device reads it. A plain one has one node type and one relation.
#pragma once

#include <vector>

#include "kernels/rules/fetch.h"

namespace hopd::kernels {

struct TypeView {
  NodeId first;  // The count of earlier types' nodes. Added to an id, it is unique across types.
  NodeId num_nodes;
  PartIndex part;
};

struct RelationView {
  CscView csc;
  PartIndex part;
  std::uint32_t source_type;
  std::uint32_t target_type;
};

struct GraphView {
  std::vector<TypeView> types;
  std::vector<RelationView> relations;
  bool is_part = false;                // Whether this is one rank's part: see router.h.
  const GraphView* on_host = nullptr;  // The same graph, for the host to read.

  bool is_plain() const { return types.size() == 1 && relations.size() == 1; }
  NodeId num_nodes() const { return types.back().first + types.back().num_nodes; }

  // These two are valid only if `is_part`.
  std::uint32_t ranks() const { return types.front().part.ranks; }
  std::uint64_t version() const { return types.front().part.version; }

  // Every id that the list may hold is below this.
  std::uint64_t num_ids(IdList list) const {
    return list.of_edges ? relations[list.owner].part.edge_id_end : types[list.owner].num_nodes;
  }

  RowLocator row_locator(IdList list) const {
    if (list.of_edges) return {relations[list.owner].part, 0, true};
    return {types[list.owner].part, types[list.owner].num_nodes, false};
  }
};

}  // namespace hopd::kernels
