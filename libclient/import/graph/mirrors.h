#pragma once

#include "libclient/import/graph/graph_file.h"

namespace hopd::import {

// For an undirected graph that lists a pair in both directions: keeps the row whose source is the
// lesser. Rows whose weights or times differ both stay. Returns how many it dropped.
std::size_t drop_mirrored_edges(EdgeFile& edges);

}  // namespace hopd::import
