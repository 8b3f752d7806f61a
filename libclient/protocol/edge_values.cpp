#include "libclient/protocol/edge_values.h"

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <utility>

#include "libclient/protocol/elements.h"
#include "libclient/protocol/text.h"

namespace hopd::protocol {

std::int64_t ordered(double time) {
  const auto magnitude = std::bit_cast<std::int64_t>(std::abs(time));
  return time < 0 ? -magnitude : magnitude;
}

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

double weight_at(const AttributeView& weights, std::size_t edge) {
  const double weight =
      read_element(weights, edge, [](auto value) { return static_cast<double>(value); });
  if (std::isfinite(weight) && weight >= 0) return weight;
  throw Error(ErrorCode::invalid_argument,
              fmt::format("edge {} has the weight {} in {}. Give finite weights of 0 or more.",
                          edge, weight, quote(weights.info.name)));
}

}  // namespace hopd::protocol
