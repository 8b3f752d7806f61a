#pragma once

#include "libclient/import/graph/graph_file.h"
#include "libclient/import/graph/read_options.h"

namespace hopd::import {

// Joins files into a typed graph, and keeps or maps each type's ids. Each file has one named
// relation, and was read with IdPolicy::undecided or map. Throws Fault.
GraphFile join_relations(std::vector<GraphFile> files, const ReadOptions& options,
                         const std::map<std::string, std::uint64_t>& num_nodes);

}  // namespace hopd::import
