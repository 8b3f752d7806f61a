#include "libclient/src/upload/narrow_rows.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "kernels/rules/features.h"
#include "libclient/protocol/attributes.h"
#include "libclient/protocol/text.h"

namespace hopd::detail {
namespace {

using kernels::Scalar;
using kernels::ScaledInt8;

constexpr float kMostSteps = 127;

Scalar scalar_named(std::string_view name) {
  return static_cast<Scalar>(protocol::dtype_named(name).value_or(DType::boolean));
}

// Magnitudes sort as their bits do, with the infinities and then NaN last. Unlike a maximum of
// floats, one of integers is vectorised.
template <class ValueAt>
float largest_magnitude(std::size_t count, ValueAt value_at) {
  std::int32_t most = 0;
  for (std::size_t i = 0; i < count; ++i)
    most = std::max(most, std::bit_cast<std::int32_t>(std::fabs(value_at(i))));
  return std::bit_cast<float>(most);
}

}  // namespace

RowNarrower::RowNarrower(const wire::ArraySpecT& spec)
    : spec_(spec),
      given_row_bytes_(protocol::checked_row_bytes(spec.name, spec.dtype, spec.shape)),
      stored_row_bytes_(
          protocol::stored_row_bytes(spec.name, spec.dtype, spec.shape, spec.stored_as)),
      values_(given_row_bytes_ / bytes_of(static_cast<DType>(scalar_named(spec.dtype)))) {}

void RowNarrower::refuse(double value) const {
  throw Error(
      ErrorCode::invalid_argument,
      fmt::format("row {} of attribute {} holds {}, which {} cannot. Replace such values, or "
                  "store it in another type.",
                  row_, protocol::quote(spec_.name), value, spec_.stored_as));
}

// The caller's rows need not be aligned.
template <class Given>
void RowNarrower::read_row(const std::uint8_t* row) {
  for (std::size_t i = 0; i < values_.size(); ++i) {
    Given given{};
    std::memcpy(&given, row + i * sizeof given, sizeof given);
    if constexpr (std::is_same_v<Given, kernels::Float64>) {
      if (std::isfinite(given.value) && std::fabs(given.value) > std::numeric_limits<float>::max())
        refuse(given.value);
      values_[i] = static_cast<float>(given.value);
    } else {
      values_[i] = static_cast<float>(given);
    }
  }
}

void RowNarrower::scale_row(std::byte* to) const {
  const float* const values = values_.data();
  const std::size_t count = values_.size();
  const float largest = largest_magnitude(count, [=](std::size_t i) { return values[i]; });
  if (!std::isfinite(largest)) refuse(largest);
  // Rounded down, so that no value widens to more than the largest, which might not be finite.
  const auto scale = std::bit_cast<float>(std::bit_cast<std::uint32_t>(largest / kMostSteps) &
                                          ScaledInt8::kScaleMask);
  std::memcpy(to, &scale, sizeof scale);
  for (std::size_t i = 0; i < count && scale > 0; ++i) {
    const float steps = values[i] / scale;
    const auto rounded = static_cast<std::int32_t>(steps + std::copysign(0.5F, steps));
    to[sizeof scale + i] = static_cast<std::byte>(std::clamp(rounded, -127, 127));
  }
}

template <class Stored, class Given>
void RowNarrower::narrow_row(std::byte* to) {
  if constexpr (std::is_same_v<Stored, ScaledInt8>) {
    scale_row(to);
  } else {
    std::ranges::transform(values_, reinterpret_cast<Stored*>(to), Stored::from);
  }
  const kernels::StoredRow<Stored> stored(to);
  const auto error_at = [&](std::size_t i) {
    float widened = stored[i];
    if constexpr (sizeof(Given) < sizeof(float)) widened = static_cast<float>(Given::from(widened));
    return std::isfinite(values_[i]) ? widened - values_[i] : 0;
  };
  const float error = largest_magnitude(values_.size(), error_at);
  for (std::size_t i = 0; !std::isfinite(error); ++i) {
    if (!std::isfinite(error_at(i))) refuse(values_[i]);
  }
  largest_error_ = std::max(largest_error_, error);
}

std::span<const std::uint8_t> RowNarrower::narrow(std::span<const std::uint8_t> rows) {
  const std::size_t count = rows.size() / given_row_bytes_;
  narrowed_.assign(count * stored_row_bytes_, 0);
  const Scalar stored =
      spec_.stored_as == "int8" ? Scalar::scaled_int8 : scalar_named(spec_.stored_as);
  auto* to = reinterpret_cast<std::byte*>(narrowed_.data());
  kernels::with_narrow_types(
      stored, scalar_named(spec_.dtype), [&]<class Stored, class Given>(Stored, Given) {
        for (std::size_t i = 0; i < count; ++i, ++row_, to += stored_row_bytes_) {
          read_row<Given>(rows.data() + i * given_row_bytes_);
          narrow_row<Stored, Given>(to);
        }
      });
  return narrowed_;
}

}  // namespace hopd::detail
