#pragma once

#include "libclient/import/graph/graph_file.h"
#include "libclient/import/graph/read_options.h"

namespace hopd::import {

// Joins files into a typed graph, and keeps or maps each type's ids. Each file has one named
// relation, and was read with IdPolicy::undecided or map. Throws Fault.
GraphFile join_relations(std::vector<GraphFile> files, const ReadOptions& options,
                         const std::map<std::string, std::uint64_t>& num_nodes);

// Makes the sources and targets of a graph read with IdPolicy::undecided two types. Throws Fault.
GraphFile as_two_types(GraphFile graph, const ReadOptions& options, const std::string& relation,
                       const std::map<std::string, std::uint64_t>& num_nodes);

}  // namespace hopd::import
