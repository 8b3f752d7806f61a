// The files that `hopctl load` names.
#pragma once

#include "tools/hopctl/commands/commands.h"

namespace hopd::hopctl {

import::GraphFile read_files(const LoadCommand& command);

// For each rank, or once for all. A typed graph's nodes are counted through.
std::vector<partition::Nodes> read_training_seeds(const LoadCommand& command,
                                                  import::GraphFile& file);

// The warnings come last.
std::vector<std::string> notes_of(const import::GraphFile& file);

Report describe_dry_run(const LoadCommand& command, const import::GraphFile& file);

}  // namespace hopd::hopctl
