// The files that `hopctl load` names.
#pragma once

#include "tools/hopctl/commands/commands.h"

namespace hopd::hopctl {

import::GraphFile read_files(const LoadCommand& command);

// Returns a list for each --train file. A typed graph's nodes are numbered type after type.
std::vector<partition::Nodes> read_training_seeds(const LoadCommand& command,
                                                  import::GraphFile& file);

// Returns the notes and then the warnings, with options spelled as hopctl's flags.
std::vector<std::string> notes_of(const import::GraphFile& file);

Report describe_dry_run(const LoadCommand& command, const import::GraphFile& file);

}  // namespace hopd::hopctl
