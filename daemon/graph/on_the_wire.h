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
  const EdgeRoles& roles = entry.roles;
  return std::make_unique<wire::RelationT>(
      wire::RelationT{.name = entry.name,
                      .source_type = entry.source_type,
                      .target_type = entry.target_type,
                      .num_edges = entry.num_edges,
                      .max_in_degree = entry.max_in_degree,
                      .weight_attr = roles.weight_attr,
                      .time_attr = roles.time_attr,
                      .times_of_nodes = roles.times_of_nodes,
                      .times_are_dates = roles.times_are_dates});
}

inline std::unique_ptr<wire::ArraySpecT> on_the_wire(const ArrayEntry& entry) {
  return std::make_unique<wire::ArraySpecT>(wire::ArraySpecT{.name = entry.name,
                                                             .domain = entry.domain,
                                                             .owner = entry.owner,
                                                             .dtype = entry.dtype,
                                                             .shape = entry.shape,
                                                             .stored_as = entry.stored_as,
                                                             .largest_error = entry.largest_error});
}

}  // namespace hopd::daemon
