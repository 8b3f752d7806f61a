#pragma once

#include <hopd/graph.h>

#include <string>
#include <vector>

namespace hopd::import {

// Writes a GraphBolt dataset of .npy arrays into `folder`, which must be new or empty. Each
// relation lists its stored edges in order of their ids. What GraphBolt has no place for stands
// under the key "hopd": id maps, holes, splits, the weights' and times' names, and edge ids that
// are not row numbers. Returns the files' names. Throws hopd::Error, having removed what it wrote.
std::vector<std::string> export_graph(const Graph& graph, const std::string& folder);

}  // namespace hopd::import
