#include "libclient/src/graph/times.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "libclient/protocol/text.h"
#include "libclient/src/graph/elements.h"
#include "libclient/src/graph/schema.h"

namespace hopd::detail {
namespace {

using protocol::quote;

// An integer that orders as the number does.
std::int64_t ordered(double time) {
  const auto magnitude = std::bit_cast<std::int64_t>(std::abs(time));
  return time < 0 ? -magnitude : magnitude;
}

template <class T>
std::int64_t key_of(T time, bool among_floats) {
  // A long double holds every value of both types.
  static_assert(std::numeric_limits<long double>::digits >= 64);
  const auto exact = static_cast<long double>(time);
  if (among_floats && static_cast<double>(time) == exact) return ordered(static_cast<double>(time));
  if (!among_floats && exact >= -0x1p63L && exact < 0x1p63L && std::floor(exact) == exact) {
    return static_cast<std::int64_t>(time);
  }
  throw Error(ErrorCode::invalid_argument,
              fmt::format("the seed time {} is no exact {}, as the graph's times are. Convert it.",
                          time, among_floats ? "float64" : "int64"));
}

}  // namespace

std::int64_t time_at(const AttributeView& times, std::size_t row) {
  return read_element(times, row, [&]<class T>(T value) -> std::int64_t {
    if constexpr (std::is_floating_point_v<T>) {
      if (!std::isnan(value)) return ordered(value);
    } else {
      if (std::in_range<std::int64_t>(value)) return static_cast<std::int64_t>(value);
    }
    throw Error(ErrorCode::invalid_argument,
                fmt::format("row {} of {} holds {}, which is no time. Give an int64 or a float.",
                            row, quote(times.info.name), value));
  });
}

std::vector<std::int64_t> time_keys(const Times& times, const GraphInfo& graph) {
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
  return keys;
}

}  // namespace hopd::detail
