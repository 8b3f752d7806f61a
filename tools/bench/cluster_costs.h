// What a cluster exchanges. Ranks that share a machine prove results but not speed, so this counts.
#pragma once

#include "tools/bench/timing.h"

namespace hopd::bench {

// For each partitioner, with 0, 5 and 20% of the edges copied. On the standard graph, which has no
// structure to find, only `range` and `hash`.
Json measure_cluster(const Settings& settings);

std::string report_cluster(const Json& figures);

}  // namespace hopd::bench
