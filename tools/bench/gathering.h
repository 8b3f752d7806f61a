// What 100 floats a node add to the standard job, as less and less of them fits on the GPU.
#pragma once

#include "tools/bench/timing.h"

namespace hopd::bench {

Json measure_gathering(const Settings& settings);

std::string report_gathering(const Json& figures);

}  // namespace hopd::bench
