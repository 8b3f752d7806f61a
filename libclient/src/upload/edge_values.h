// Weights and times, from the attributes that hold them to what the wire carries.
#pragma once

#include <hopd/info.h>
#include <hopd/options.h>

#include "libclient/protocol/message.h"
#include "libclient/src/upload/graph_to_send.h"

namespace hopd::detail {

// Both throw hopd::Error. The attributes' row counts must have been checked before `add_to`.
class EdgeValues {
 public:
  EdgeValues(const GraphToSend& graph, const RelationToSend& edges, bool undirected);

  bool empty() const { return weights_ == nullptr && times_ == nullptr; }
  bool has_float_times() const;
  void describe(wire::RelationT& relation) const;

  // The piece has its sources and targets, from edge `first` on.
  void add_to(wire::LoadEdgesT& piece, std::size_t first) const;

 private:
  const AttributeView* weights_ = nullptr;
  const AttributeView* times_ = nullptr;
  bool times_of_nodes_ = false;
  bool undirected_;
};

// That some relation has the weights and the times that are named, and all times are of one kind.
void check_roles(const GraphToSend& graph);

}  // namespace hopd::detail
