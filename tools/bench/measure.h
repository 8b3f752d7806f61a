#pragma once

#include <nlohmann/json.hpp>

#include <string>

#include "tools/bench/standard_job.h"

namespace hopd::bench {

using Json = nlohmann::ordered_json;

struct Settings {
  std::string device = "auto";  // "auto", "cpu", or one GPU's number.
  std::int64_t nodes = kStandardNodes;
  double seconds = 0.5;  // Of each repeat.
  int repeats = 5;
  int ranks = 0;      // Of a cluster to count in, in place of all else.
  std::string graph;  // A file for it, in place of the standard graph.
};

// Starts a daemon, loads the graph, and runs every measurement that the device allows.
Json measure(const Settings& settings);

// The same figures, for people.
std::string report(const Json& figures);

}  // namespace hopd::bench
