// What each way of sampling costs an edge, against `uniform` on the standard job.
#pragma once

#include "tools/bench/timing.h"

namespace hopd::bench {

Json measure_strategies(const Settings& settings);
std::string report_strategies(const Json& figures);

}  // namespace hopd::bench
