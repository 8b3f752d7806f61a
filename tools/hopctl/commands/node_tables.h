// The files that `load` and `update` are given about nodes.
#pragma once

#include "libclient/import/graph/graph_file.h"
#include "tools/hopctl/commands/commands.h"

namespace hopd::hopctl {

// Parses FILE or TYPE=FILE into the node type's index and the path.
std::pair<std::size_t, std::string> typed_path(const import::GraphFile& file,
                                               const std::string& text);

// Returns the path that `texts` gives for the node type, or "" if there is none.
std::string path_for(const import::GraphFile& file, std::size_t type,
                     const std::vector<std::string>& texts);

void check_columns_have_tables(const LoadCommand& command, const import::GraphFile& file);
load::NodeTables tables_of(std::size_t type, const LoadCommand& command,
                           const import::GraphFile& file);

// Adds the features, the labels and the times, and the nodes that only those have.
void read_node_tables(const LoadCommand& command, import::GraphFile& file);

// Returns a list for each --train file. A typed graph's nodes are numbered type after type.
std::vector<partition::Nodes> read_training_seeds(const LoadCommand& command,
                                                  import::GraphFile& file);

}  // namespace hopd::hopctl
