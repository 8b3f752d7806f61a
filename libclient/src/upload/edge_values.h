// Weights and times, from the attributes that hold them to what the wire carries.
#pragma once

#include <hopd/info.h>
#include <hopd/options.h>

#include "libclient/protocol/message.h"
#include "libclient/src/upload/graph_to_send.h"

namespace hopd::detail {

// Bad values throw hopd::Error. Check the attributes' row counts before calling `add_to`.
class EdgeValues {
 public:
  EdgeValues(const GraphToSend& graph, const RelationToSend& edges, bool undirected);

  bool empty() const { return weights_ == nullptr && times_ == nullptr; }
  const AttributeView* weights() const { return weights_; }
  const AttributeView* times() const { return times_; }
  void describe(wire::RelationT& relation) const;

  // Adds weights and times to a piece that already has the ends of the edges from `first` on.
  void add_to(wire::LoadEdgesT& piece, std::size_t first) const;

 private:
  const AttributeView* weights_ = nullptr;
  const AttributeView* times_ = nullptr;
  bool times_of_nodes_ = false;
  bool undirected_;
};

// Checks that the named weights and times exist, and that times are all integers or all floats.
void check_roles(const GraphToSend& graph);

}  // namespace hopd::detail
