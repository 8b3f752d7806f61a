#include "libclient/src/graph/time_unit.h"

#include <fmt/format.h>

#include <array>
#include <cmath>

namespace hopd::detail {
namespace {

struct TimeUnit {
  const char* name;
  double microseconds;
  const char* conversion;
};

constexpr std::array kTimeUnits{TimeUnit{"seconds", 1e6, "multiply by 1000000"},
                                TimeUnit{"milliseconds", 1e3, "multiply by 1000"},
                                TimeUnit{"nanoseconds", 1e-3, "divide by 1000"}};

constexpr double kMicrosecondsAYear = 365.25 * 86'400e6;

// Outside this range of years from 1970, a seed time more likely means "all edges" or "none".
constexpr double kMostYears = 130;
constexpr double kLeastYears = 1;

}  // namespace

void check_time_unit(GraphHandle& graph, std::span<const std::int64_t> times) {
  if (!graph.info().times_are_dates) return;
  for (const std::int64_t time : times) {
    for (const TimeUnit& unit : kTimeUnits) {
      const double years = static_cast<double>(time) / kMicrosecondsAYear;
      const double meant = years * unit.microseconds;
      if (std::abs(meant) < kLeastYears || std::abs(meant) > kMostYears) continue;
      const auto [earliest, latest] = graph.time_span();
      const double first = static_cast<double>(earliest) / kMicrosecondsAYear - 1;
      const double last = static_cast<double>(latest) / kMicrosecondsAYear + 1;
      if (meant < first || (years >= first && years <= last)) continue;
      throw Error(
          ErrorCode::invalid_argument,
          fmt::format("the seed time {} looks like {} since 1970, but graph '{}' counts "
                      "microseconds, from {} to {}. Give dates, or {}.",
                      time, unit.name, graph.info().name, earliest, latest, unit.conversion));
    }
  }
}

}  // namespace hopd::detail
