// The files that `hopctl load` names.
#pragma once

#include "tools/hopctl/commands/commands.h"

namespace hopd::hopctl {

import::GraphFile read_edges(const LoadCommand& command);

// Returns the notes and then the warnings, with options spelled as hopctl's flags.
std::vector<std::string> notes_of(const import::GraphFile& file);

Report describe_dry_run(const LoadCommand& command, const import::GraphFile& file);

}  // namespace hopd::hopctl
