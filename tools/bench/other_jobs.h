// Jobs, graphs and placements other than the standard, each beside the classic design.
#pragma once

#include <array>

#include "tools/bench/timing.h"

namespace hopd::bench {

inline constexpr std::array kOtherJobs{"standard", "small", "narrow", "shuffled", "to-host",
                                       "pinned",   "file",  "large",  "cpu",      "one-thread"};

// Measures the jobs that settings.jobs names.
Json measure_other_jobs(const Settings& settings);
std::string report_other_jobs(const Json& figures);

}  // namespace hopd::bench
