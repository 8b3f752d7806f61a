#pragma once

#include "libclient/import/edge_file.h"
#include "libclient/import/input.h"

namespace hopd::import {

// An edge list: one edge a line, with comments and perhaps a header. Throws Fault.
EdgeFile read_text(Input& input, const ReadOptions& options);

}  // namespace hopd::import
