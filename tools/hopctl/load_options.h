#pragma once

#include "tools/hopctl/options.h"

namespace hopd::hopctl {

// These add every argument of `hopctl load` and `update` except NAME. Parsing then fills the
// command.
void add_load_options(CLI::App& command, LoadCommand& load);
void add_update_options(CLI::App& command, UpdateCommand& update);

}  // namespace hopd::hopctl
