// How every figure is taken: a repeat to warm up, then the median of several, with their range.
#pragma once

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <chrono>
#include <string>
#include <vector>

#include "tools/bench/standard_job.h"

namespace hopd::bench {

using Clock = std::chrono::steady_clock;
using Json = nlohmann::ordered_json;

inline constexpr double kMicro = 1e6;

struct Settings {
  std::string device = "auto";  // "auto", "cpu", or one GPU's number.
  std::int64_t nodes = kStandardNodes;
  double seconds = 0.5;  // The length of each repeat.
  int repeats = 5;
  int ranks = 0;      // The cluster's size, for --cluster.
  std::string graph;  // A file with another graph.
  std::vector<std::string> jobs;
};

inline double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

inline double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

inline Json spread(const std::vector<double>& values) {
  return {{"median", median(values)},
          {"min", std::ranges::min(values)},
          {"max", std::ranges::max(values)}};
}

inline double median_of(const Json& spread) { return spread["median"].get<double>(); }

inline std::string spread_text(const Json& spread, int decimals) {
  return fmt::format("{:.{}f} ({:.{}f} to {:.{}f})", median_of(spread), decimals,
                     spread["min"].get<double>(), decimals, spread["max"].get<double>(), decimals);
}

template <class Measure>
Json repeat(const Settings& settings, Measure measure_once) {
  measure_once();
  std::vector<double> values(settings.repeats);
  std::ranges::generate(values, measure_once);
  return spread(values);
}

// Each repeat gives the median microseconds of as many calls as fit. Each call gets a new number.
template <class Call>
Json time_calls(const Settings& settings, const Call& call) {
  std::size_t calls = 0;
  return repeat(settings, [&] {
    std::vector<double> times;
    for (const Clock::time_point begin = Clock::now();
         times.empty() || seconds_since(begin) < settings.seconds;) {
      const Clock::time_point start = Clock::now();
      call(calls++);
      times.push_back(seconds_since(start) * kMicro);
    }
    return median(times);
  });
}

// In microseconds a batch: from the first request to the last batch of an epoch, or of as much as
// fits in one repeat. Calls see(number, batch, is_last) for each.
template <class AnyStream, class See>
double time_epoch(const Settings& settings, AnyStream stream, See see) {
  const Clock::time_point start = Clock::now();
  for (std::size_t number = 0;; ++number) {
    const auto batch = stream.next();
    const double elapsed = seconds_since(start);
    const bool last = number + 1 >= stream.size() || elapsed >= settings.seconds;
    if (batch) see(number, *batch, last);
    if (last) return elapsed * kMicro / static_cast<double>(number + 1);
  }
}

}  // namespace hopd::bench
