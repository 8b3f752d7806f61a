#pragma once

#include <cstring>

#include "kernels/rules/types.h"

namespace hopd::kernels {

// How far back from a seed's time its edges may lie.
struct Window {
  enum class Kind : std::uint8_t { none, of_integers, of_floats };

  double width;  // From 0. Among integers it is below 2^63.
  Kind kind;

  // The earliest time that is admitted for a seed at `time`.
  HOPD_HOST_DEVICE Time start_for(Time time) const {
    if (kind != Kind::of_floats) {
      const auto whole = static_cast<Time>(width);
      return time < INT64_MIN + whole ? INT64_MIN : time - whole;
    }
    // A float time is the bits of its magnitude, with its sign.
    std::uint64_t bits = time < 0 ? 0 - static_cast<std::uint64_t>(time) : time;
    double value = 0;
    std::memcpy(&value, &bits, sizeof bits);
    value = (time < 0 ? -value : value) - width;
    std::memcpy(&bits, &value, sizeof bits);
    const auto magnitude = static_cast<Time>(bits & INT64_MAX);
    return value < 0 ? -magnitude : magnitude;
  }
};

}  // namespace hopd::kernels
