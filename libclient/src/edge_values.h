// Weights and times, from the attributes that hold them to what the wire carries.
#pragma once

#include <hopd/info.h>
#include <hopd/options.h>

#include "libclient/protocol/message.h"

namespace hopd::detail {

// Both throw hopd::Error. The attributes' row counts must have been checked before `add_to`.
class EdgeValues {
 public:
  EdgeValues(const EdgeList& edges, bool undirected);

  bool empty() const { return weights_ == nullptr && times_ == nullptr; }
  void describe(wire::RelationT& relation) const;

  // The piece has its sources and targets, from edge `first` on.
  void add_to(wire::LoadEdgesT& piece, std::size_t first) const;

 private:
  const AttributeView* weights_ = nullptr;
  const AttributeView* times_ = nullptr;
  bool times_of_nodes_ = false;
  bool undirected_;
};

// As the graph's own times are ordered. Throws hopd::Error if one would not compare exactly.
std::vector<std::int64_t> time_keys(const Times& times, const GraphInfo& graph);

}  // namespace hopd::detail
