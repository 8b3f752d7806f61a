#include "libclient/src/upload/convert_rows.h"

#include <fmt/format.h>

#include <cmath>
#include <cstring>

#include "kernels/rules/features.h"
#include "libclient/protocol/text.h"

namespace hopd::detail {
namespace {

// It holds every value of every type.
using Exact = long double;
static_assert(std::numeric_limits<Exact>::digits >= 64);

bool holds_floats(DType dtype) { return dtype >= DType::float16; }

template <class Use>
void with_type(DType dtype, Use use) {
  using Types = std::tuple<std::uint8_t, std::int8_t, std::uint8_t, std::int16_t, std::uint16_t,
                           std::int32_t, std::uint32_t, std::int64_t, std::uint64_t,
                           kernels::Float16, kernels::BFloat16, float, double>;
  std::apply([&, place = static_cast<int>(dtype)](
                 auto... each) mutable { ((place-- == 0 ? use(each) : void()), ...); },
             Types());
}

template <class T>
Exact widened(T value) {
  if constexpr (std::is_arithmetic_v<T>) {
    return value;
  } else {
    return static_cast<float>(value);
  }
}

// The value nearest to `value`, or 0 if an integer type has none.
template <class T>
T nearest(Exact value) {
  if constexpr (std::is_integral_v<T>) {
    return value >= std::numeric_limits<T>::min() && value <= std::numeric_limits<T>::max()
               ? static_cast<T>(value)
               : 0;
  } else if constexpr (std::is_floating_point_v<T>) {
    return std::isfinite(value) && std::fabs(value) > std::numeric_limits<T>::max()
               ? INFINITY
               : static_cast<T>(value);
  } else {
    return T::from(nearest<float>(value));
  }
}

}  // namespace

void convert_rows(const std::string& name, DType from, std::span<const std::uint8_t> values,
                  DType to, Conversion conversion, std::vector<std::uint8_t>& converted) {
  if (from == to || values.empty())
    return void(converted.insert(converted.end(), values.begin(), values.end()));
  const auto refuse = [&](const std::string& why) {
    throw Error(ErrorCode::invalid_argument,
                fmt::format("attribute {} is {}, but its rows are given as {}{}. Convert them.",
                            protocol::quote(name), name_of(to), name_of(from), why));
  };
  if (conversion == Conversion::within_kind && holds_floats(from) != holds_floats(to)) refuse("");
  std::vector<Exact> exact(values.size() / bytes_of(from));
  with_type(from, [&]<class T>(T value) {
    for (std::size_t i = 0; i < exact.size(); ++i) {
      std::memcpy(&value, &values[i * sizeof value], sizeof value);
      exact[i] = widened(value);
    }
  });
  const bool may_round = conversion == Conversion::may_round && holds_floats(to);
  with_type(to, [&]<class T>(T /*type*/) {
    for (const Exact given : exact) {
      const T value = nearest<T>(given);
      const Exact held = widened(value);
      const bool is_same = held == given || (std::isnan(held) && std::isnan(given));
      if (!(is_same || (may_round && std::isfinite(held))) || (to == DType::boolean && held > 1))
        refuse(fmt::format(", and it cannot hold {}", static_cast<double>(given)));
      const auto* const bytes = reinterpret_cast<const std::uint8_t*>(&value);
      converted.insert(converted.end(), bytes, bytes + sizeof value);
    }
  });
}

}  // namespace hopd::detail
