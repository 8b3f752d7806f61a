// The files that `load` is given about nodes.
#pragma once

#include "libclient/import/graph/graph_file.h"
#include "tools/hopctl/commands/commands.h"

namespace hopd::hopctl {

// Adds the features, the labels and the times, and the nodes that only those have.
void read_node_tables(const LoadCommand& command, import::GraphFile& file);

// Returns a list for each --train file. A typed graph's nodes are numbered type after type.
std::vector<partition::Nodes> read_training_seeds(const LoadCommand& command,
                                                  import::GraphFile& file);

}  // namespace hopd::hopctl
