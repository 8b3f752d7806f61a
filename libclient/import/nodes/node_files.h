// Text files with one entry a line, packed or not. Blank lines and '#' comments are skipped. Both
// readers throw hopd::Error, naming the file, the line and the remedy.
#pragma once

#include "libclient/import/frames/frame.h"
#include "libclient/import/graph/graph_file.h"
#include "libclient/import/graph/read_options.h"

namespace hopd::import {

// Reads the rank that owns each node, in node order.
std::vector<std::uint32_t> read_owners(const std::string& path, std::uint64_t num_nodes,
                                       std::uint32_t ranks);

// Reads a list of the graph's ids, and returns their node numbers. The list may have a header.
std::vector<std::uint32_t> read_nodes(const Source& source, const NodeFile& graph,
                                      const ReadOptions& options, Remarks& remarks);

// The same list, as the ids that it has. They need not be the graph's.
std::vector<std::string> read_ids(const Source& source, const NodeFile& graph,
                                  const ReadOptions& options, Remarks& remarks);

}  // namespace hopd::import
