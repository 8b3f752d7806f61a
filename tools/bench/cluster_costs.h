// Counts what a cluster's ranks exchange. They share one machine, so timing them would mislead.
#pragma once

#include "tools/bench/timing.h"

namespace hopd::bench {

// Measures each partitioner with 0, 5 and 20% of the edges copied. The standard graph has no
// structure to find, so it gets only `range` and `hash`.
Json measure_cluster(const Settings& settings);

std::string report_cluster(const Json& figures);

}  // namespace hopd::bench
