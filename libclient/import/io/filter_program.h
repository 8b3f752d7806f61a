#pragma once

#include "libclient/import/io/input.h"

namespace hopd::import {

// Runs `command` on the rest of `input`, and returns its output. On failure, throws the last line
// of its stderr as a Fault. `progress` is called meanwhile; if that throws, the child is killed.
Input run_filter(const std::vector<std::string>& command, Input& input,
                 const std::function<void(double)>& progress);

}  // namespace hopd::import
