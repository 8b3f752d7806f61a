// Measures the standard job against the classic design of baselines.h.
#pragma once

#include "tools/bench/timing.h"

namespace hopd::bench {

// Starts a daemon, loads the graph, and runs every measurement that the device allows.
Json measure(const Settings& settings);

// Formats the figures from `measure` as text.
std::string report(const Json& figures);

}  // namespace hopd::bench
