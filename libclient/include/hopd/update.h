// What Graph::update changes. These are meant for designated initialisers, and borrow all arrays.
#pragma once

#include <hopd/options.h>

namespace hopd {

// Rows of one attribute. With `ids`, they are those nodes' or those edge ids'. Without, they are
// either a row for each node or edge that the update adds, or else the whole attribute, which is
// added or replaced.
struct RowUpdate {
  AttributeView rows{};
  std::optional<IdView> ids{};

  // Some rows take the attribute's type, which must hold each value exactly. With `converts`,
  // integers may also become floats or the other way round, and floats other than times may round.
  bool converts = false;

  bool adds_nodes = false;  // As in EdgeUpdate, and for ids too.
};

struct NodeUpdate {
  std::string type{};

  // For a type with mapped ids. If there are any, each node of this type that the update names
  // anywhere is a place in this list, and not a node number. New ids take the next numbers.
  std::span<const std::string> ids{};

  IdView erase{};  // Each loses its edges, its rows and its id, and leaves a hole.
  IdView add{};    // One that the graph has is no error. Numbers that are skipped become holes.
  std::int64_t add_count = 0;  // More nodes, which take the next numbers.
  std::vector<RowUpdate> attrs{};
  std::vector<std::string> drop_attrs{};
  std::vector<SplitView> splits{};  // Each is added or replaced.
  std::vector<std::string> drop_splits{};
};

struct EdgeUpdate {
  std::string relation{};
  IdView sources{};  // The new edges. They need a row of each attribute, weights and times too.
  IdView targets{};
  IdView removed_sources{};  // Every edge from such a source to its target is removed.
  IdView removed_targets{};
  std::vector<RowUpdate> attrs{};
  std::vector<std::string> drop_attrs{};

  // Lets the new edges name holes and the next node numbers, which are then added. An id that the
  // graph lacks is added in any case.
  bool adds_nodes = false;
};

// The steps go in this order: remove edges, erase nodes, add nodes, add edges, set attributes.
struct Update {
  std::vector<NodeUpdate> nodes{};
  std::vector<EdgeUpdate> edges{};

  // As in LoadOptions, for whole attributes. By default one that is replaced stays as narrow as it
  // was.
  std::map<std::string, DType> store{};
};

}  // namespace hopd
