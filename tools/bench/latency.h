// How long a request for one seed takes, alone and beside another client's stream.
#pragma once

#include "tools/bench/timing.h"

namespace hopd::bench {

Json measure_latency(const Settings& settings);
std::string report_latency(const Json& figures);

}  // namespace hopd::bench
