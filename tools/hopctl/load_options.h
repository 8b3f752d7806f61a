#pragma once

#include "tools/hopctl/options.h"

namespace hopd::hopctl {

// Adds every argument of `hopctl load` except NAME. Parsing then fills `load`.
void add_load_options(CLI::App& command, LoadCommand& load);

}  // namespace hopd::hopctl
