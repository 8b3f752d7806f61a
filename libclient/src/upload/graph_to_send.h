// A plain or a typed graph, in the one form that is sent.
#pragma once

#include <hopd/error.h>
#include <hopd/options.h>

namespace hopd::detail {

struct RelationToSend : EdgeSet {
  std::string middle_name;
  std::uint32_t source_type = 0;
  std::uint32_t target_type = 0;
};

struct GraphToSend {
  std::vector<NodeSet> node_types;
  std::vector<RelationToSend> relations;
  std::string weight_attr;
  std::string time_attr;
  bool times_are_dates = false;
  bool is_share = false;  // Its node attributes then have only some of the rows.
};

// Runs `step`, and prefixes any error with `name`, the node type or relation that it is about.
template <class Step>
void naming_the_owner(const std::string& name, Step step) try {
  step();
} catch (const Error& error) {
  if (name.empty()) throw;
  throw Error(error.code(), "in '" + name + "', " + error.marked());
}

GraphToSend graph_to_send(const EdgeList& edges);

// Checks the names. Adds the types that only relations name, and the reverse relations.
GraphToSend graph_to_send(const TypedEdgeList& graph, bool undirected);

}  // namespace hopd::detail
