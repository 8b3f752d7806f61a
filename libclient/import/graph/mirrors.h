#pragma once

#include "libclient/import/graph/graph_file.h"

namespace hopd::import {

// Where an undirected graph lists an edge in both directions, keeps the one with the lesser source.
// Both stay if their weights or times differ. Returns how many edges it dropped.
std::size_t drop_mirrored_edges(EdgeFile& edges);

}  // namespace hopd::import
