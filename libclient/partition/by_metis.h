#pragma once

#include "libclient/partition/topology.h"

namespace hopd::partition {

// Each node's rank, with few edges cut, and both nodes and edges balanced. Throws hopd::Error.
Nodes owners_by_metis(const Topology& graph, std::uint32_t ranks);

}  // namespace hopd::partition
