#pragma once

#include "libclient/import/graph/read_options.h"

namespace hopd::hopctl {

// Runs hopctl, and returns the exit status. `hopctl load` starts from `defaults`, through which the
// wheel supplies the readers that need Python.
int run(int argc, char** argv, const import::ReadOptions& defaults);

}  // namespace hopd::hopctl
