// How every figure is taken: a repeat to warm up, then the median of several, with their range.
#pragma once

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <chrono>
#include <future>
#include <random>
#include <string>
#include <thread>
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

// Calls come at random moments, as a server's would, and so meet a burst at any stage. In
// microseconds.
template <class Call>
Json time_at_random_moments(const Settings& settings, const Call& call) {
  std::mt19937 random(1);  // NOLINT(cert-msc*): every run has the same pauses.
  std::uniform_int_distribution pause(0, 2000);
  std::vector<double> times;
  for (const Clock::time_point begin = Clock::now();
       seconds_since(begin) < settings.seconds * settings.repeats;) {
    std::this_thread::sleep_for(std::chrono::microseconds(pause(random)));
    const Clock::time_point start = Clock::now();
    call(times.size());
    times.push_back(seconds_since(start) * kMicro);
  }
  std::ranges::sort(times);
  return {{"requests", times.size()},
          {"median", median(times)},
          {"p99", times[times.size() * 99 / 100]},
          {"max", times.back()}};
}

// Runs work(stop) on a thread of its own, until it is finished or destroyed.
class Meanwhile {
 public:
  template <class Work>
  explicit Meanwhile(Work work) : figure_(std::async(std::launch::async, work, std::cref(stop_))) {}
  Meanwhile(const Meanwhile&) = delete;
  Meanwhile& operator=(const Meanwhile&) = delete;
  ~Meanwhile() { stop_ = true; }

  // Returns the work's own figure.
  double finish() {
    stop_ = true;
    return figure_.get();
  }

 private:
  std::atomic<bool> stop_ = false;
  std::future<double> figure_;
};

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
