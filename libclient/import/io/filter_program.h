#pragma once

#include "libclient/import/io/input.h"

namespace hopd::import {

// Runs `command` on the rest of `input`, and returns what it wrote. If it fails, the last line of
// its errors is thrown as a Fault. `progress` is called while it runs; if that throws, it is
// killed.
Input run_filter(const std::vector<std::string>& command, Input& input,
                 const std::function<void(double)>& progress);

}  // namespace hopd::import
