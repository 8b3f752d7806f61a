// The modes of hopd-bench. Each benchmark has a `measure` function that starts its own daemons and
// returns the figures, and a `report` function that formats those figures as text.
#pragma once

#include <hopd/options.h>

#include <array>

#include "tools/bench/timing.h"

namespace hopd::bench {

// Times the standard job against the classic design of baselines.h, as far as the device allows.
Json measure(const Settings& settings);
std::string report(const Json& figures);

// Times what each way of sampling costs an edge, against `uniform` on the standard job.
Json measure_strategies(const Settings& settings);
std::string report_strategies(const Json& figures);

// Times what 100 floats a node add to the standard job, as less and less of them fits on the GPU.
Json measure_gathering(const Settings& settings);
std::string report_gathering(const Json& figures);

// Times a request for one seed, alone and beside another client's stream.
Json measure_latency(const Settings& settings);
std::string report_latency(const Json& figures);

// Times updates, and streams and requests beside them. settings.jobs names the parts, or is empty.
inline constexpr std::array kLiveParts{"add", "visible", "stream", "serve", "replace"};
Json measure_live(const Settings& settings);
std::string report_live(const Json& figures);

// Times the other jobs, graphs and placements that settings.jobs names, beside the classic design.
inline constexpr std::array kOtherJobs{"standard", "small", "narrow", "shuffled", "to-host",
                                       "pinned",   "file",  "large",  "cpu",      "one-thread"};
Json measure_other_jobs(const Settings& settings);
std::string report_other_jobs(const Json& figures);

// Counts what a cluster's ranks exchange. They share one machine, so timing them would mislead.
// Each partitioner runs with 0, 5 and 20% of the edges copied. The standard graph has no structure
// to find, so it gets only `range` and `hash`.
Json measure_cluster(const Settings& settings);
std::string report_cluster(const Json& figures);

// `measure` starts hopd-bench again in these two modes, which read commands from standard input.

// Keeps the GPU busy. Answers each line with its steps a second since the last.
void play_busy_trainer(int gpu);

// For each line "SECONDS", streams that long and answers with its batches a second. For each
// line "check", checks the batches it has held and answers with their number.
void play_client(const std::string& runtime_dir, Device device);

}  // namespace hopd::bench
