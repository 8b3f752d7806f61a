// Text files with one entry a line, gzipped or not. Blank lines and '#' comments are skipped. Both
// readers throw hopd::Error, naming the file, the line and the remedy.
#pragma once

#include "libclient/import/edge_file.h"

namespace hopd::import {

// A rank for each node, in order.
std::vector<std::uint32_t> read_owners(const std::string& path, std::uint64_t num_nodes,
                                       std::uint32_t ranks);

// Some of the graph's own ids, as node numbers.
std::vector<std::uint32_t> read_nodes(const std::string& path, const EdgeFile& graph);

}  // namespace hopd::import
