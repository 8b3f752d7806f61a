// The standard job, beside the classic design.
#pragma once

#include "tools/bench/timing.h"

namespace hopd::bench {

// Starts a daemon, loads the graph, and runs every measurement that the device allows.
Json measure(const Settings& settings);

// The same figures, for people.
std::string report(const Json& figures);

}  // namespace hopd::bench
