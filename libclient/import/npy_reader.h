#pragma once

#include "libclient/import/edge_file.h"
#include "libclient/import/input.h"

namespace hopd::import {

// A NumPy array of integers, [2, E] or [E, 2]; or any with two columns or rows chosen. Throws
// Fault.
EdgeFile read_npy(Input& input, const ReadOptions& options);

}  // namespace hopd::import
