// Jobs, graphs and placements other than the standard, each beside the classic design.
#pragma once

#include "tools/bench/timing.h"

namespace hopd::bench {

Json measure_other_jobs(const Settings& settings);
std::string report_other_jobs(const Json& figures);

}  // namespace hopd::bench
