// Checks of arrays that came from a file, a peer or a client. Each throws DamagedGraph.
#pragma once

#include "daemon/graph/arrays.h"

namespace hopd::daemon {

// Reads all of the topology. Afterwards no offset or node id leads a kernel outside an array.
void verify_graph(const GraphArrays& arrays);

// The part of verify_graph that checks one node type's id map.
void verify_ids(const GraphArrays& arrays, std::uint32_t node_type);

// The part of that check which an attribute of a whole graph needs before its file is opened.
void verify_rows(const GraphManifest& manifest, const ArrayEntry& attribute);

}  // namespace hopd::daemon
