#pragma once

#include "libclient/import/edge_file.h"
#include "libclient/import/input.h"

namespace hopd::import {

// A NumPy array of integers, [2, E] or [E, 2]; or [E, k] with two columns chosen. Throws Fault.
EdgeFile read_npy(Input& input, const ReadOptions& options);

}  // namespace hopd::import
