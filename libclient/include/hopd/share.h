// For Client::load_together, in which each of several trainers gives a share of a graph.
#pragma once

#include <hopd/options.h>

#include <functional>
#include <variant>

namespace hopd {

// Says whose rows a share's node attribute has. Without it, the rows follow those of the share
// before.
struct RowNodes {
  std::string type{};  // Empty in a plain graph.
  std::string attribute{};
  IdView nodes{};
};

// Every share lists the same types, relations, attributes and splits, though any may be empty in
// it. Nodes are numbered as in the whole graph, and `num_nodes`, if given, is that of the whole.
struct Share {
  std::variant<EdgeList, TypedEdgeList> graph{};
  std::vector<RowNodes> row_nodes{};
};

// How the trainers reach each other. Only descriptions pass this way, and the data through the
// daemons.
struct Trainers {
  int rank = 0;

  // Returns what each trainer gave, by rank. It should throw if one has gone.
  std::function<std::vector<std::string>(const std::string&)> all_gather{};
};

}  // namespace hopd
