#pragma once

#include "libclient/import/graph/read_options.h"

namespace hopd::hopctl {

// All of hopctl. It returns the exit status. `load` starts from `defaults`, through which the wheel
// lends it the readers that need Python.
int run(int argc, char** argv, const import::ReadOptions& defaults);

}  // namespace hopd::hopctl
