#include "libclient/src/graph/times.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "libclient/protocol/edge_values.h"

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

template <class T>
std::int64_t key_of(T time, bool among_floats) {
  // A long double holds every value of both types.
  static_assert(std::numeric_limits<long double>::digits >= 64);
  const auto exact = static_cast<long double>(time);
  if (among_floats && static_cast<double>(time) == exact)
    return protocol::ordered(static_cast<double>(time));
  if (!among_floats && exact >= -0x1p63L && exact < 0x1p63L && std::floor(exact) == exact) {
    return static_cast<std::int64_t>(time);
  }
  throw Error(ErrorCode::invalid_argument,
              fmt::format("the seed time {} is no exact {}, as the graph's times are. Convert it.",
                          time, among_floats ? "float64" : "int64"));
}

}  // namespace

void check_time_unit(const GraphHandle& graph, std::span<const std::int64_t> times,
                     std::string_view what) {
  if (!graph.info().times_are_dates) return;
  for (const std::int64_t time : times) {
    for (const TimeUnit& unit : kTimeUnits) {
      const double years = static_cast<double>(time) / kMicrosecondsAYear;
      const double meant = years * unit.microseconds;
      if (std::abs(meant) < kLeastYears || std::abs(meant) > kMostYears) continue;
      const std::int64_t earliest = graph.description().earliest;
      const std::int64_t latest = graph.description().latest;
      const double first = static_cast<double>(earliest) / kMicrosecondsAYear - 1;
      const double last = static_cast<double>(latest) / kMicrosecondsAYear + 1;
      if (meant < first || (years >= first && years <= last)) continue;
      throw Error(
          ErrorCode::invalid_argument,
          fmt::format("the {} {} looks like {} since 1970, but graph '{}' counts "
                      "microseconds, from {} to {}. Give dates, or {}.",
                      what, time, unit.name, graph.info().name, earliest, latest, unit.conversion));
    }
  }
}

std::vector<std::int64_t> time_keys(const Times& times, GraphHandle& handle) {
  const GraphInfo& graph = handle.info();
  if (graph.time_attr.empty()) {
    throw Error(
        ErrorCode::invalid_argument,
        fmt::format(
            "there are seed times, but graph '{}' has no times. Load it with `time`."_marked,
            graph.name));
  }
  const RelationInfo& timed = *std::ranges::find_if(graph.relations, &RelationInfo::has_times);
  const AttributeInfo& kept =
      timed.times_of_nodes ? find_attribute(graph, wire::Domain::node,
                                            type_number(graph, timed.source_type), graph.time_attr)
                           : find_attribute(graph, wire::Domain::edge,
                                            relation_number(graph, timed.name), graph.time_attr);
  const bool among_floats = is_float(kept.dtype);
  std::vector<std::int64_t> keys;
  std::visit(
      [&](const auto& given) {
        for (const auto time : given) keys.push_back(key_of(time, among_floats));
      },
      times);
  if (times.index() == 0) check_time_unit(handle, keys, "seed time");
  return keys;
}

}  // namespace hopd::detail
