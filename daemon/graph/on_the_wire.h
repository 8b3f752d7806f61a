// Converts a manifest's entries to the tables of wire.fbs.
#pragma once

#include <wire_generated.h>

#include <memory>

#include "daemon/graph/manifest.h"

namespace hopd::daemon {

inline std::unique_ptr<wire::NodeTypeT> on_the_wire(const NodeTypeEntry& entry) {
  return std::make_unique<wire::NodeTypeT>(
      wire::NodeTypeT{.name = entry.name, .num_nodes = entry.num_nodes});
}

inline std::unique_ptr<wire::RelationT> on_the_wire(const RelationEntry& entry) {
  auto relation = std::make_unique<wire::RelationT>();
  relation->name = entry.name;
  relation->source_type = entry.source_type;
  relation->target_type = entry.target_type;
  relation->num_edges = entry.num_edges;
  relation->max_in_degree = entry.max_in_degree;
  relation->weight_attr = entry.roles.weight_attr;
  relation->time_attr = entry.roles.time_attr;
  relation->times_of_nodes = entry.roles.times_of_nodes;
  relation->times_are_dates = entry.roles.times_are_dates;
  return relation;
}

inline std::unique_ptr<wire::ArraySpecT> on_the_wire(const ArrayEntry& entry) {
  auto array = std::make_unique<wire::ArraySpecT>();
  array->name = entry.name;
  array->domain = entry.domain;
  array->owner = entry.owner;
  array->dtype = entry.dtype;
  array->shape = entry.shape;
  return array;
}

}  // namespace hopd::daemon
