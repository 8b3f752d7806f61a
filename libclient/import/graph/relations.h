#pragma once

#include "libclient/import/graph/graph_file.h"
#include "libclient/import/graph/read_options.h"

namespace hopd::import {

// Each of `files` has one relation, which is named, and was read with IdPolicy::undecided or map.
// Keeps or maps each type's ids. Throws Fault, like the next.
GraphFile join_relations(std::vector<GraphFile> files, const ReadOptions& options,
                         const std::map<std::string, std::uint64_t>& num_nodes);

// `graph` has one relation, read with IdPolicy::undecided. Gives its two ends a type each.
GraphFile as_two_types(GraphFile graph, const ReadOptions& options, const std::string& relation,
                       const std::map<std::string, std::uint64_t>& num_nodes);

}  // namespace hopd::import
