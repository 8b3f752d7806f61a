// The files that `load` is given about nodes.
#pragma once

#include "libclient/import/graph/graph_file.h"
#include "tools/hopctl/commands/commands.h"

namespace hopd::hopctl {

// Parses FILE or TYPE=FILE into the node type's index and the path.
std::pair<std::size_t, std::string> typed_path(const import::GraphFile& file,
                                               const std::string& text);

// Adds the features, the labels and the times, and the nodes that only those have.
void read_node_tables(const LoadCommand& command, import::GraphFile& file);

}  // namespace hopd::hopctl
