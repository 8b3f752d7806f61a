// The first layer's input: features in the type that a model wants, and their aggregates. Sources
// are taken in edge order, in float32, and the result is rounded once. So all devices agree.
#pragma once

#ifdef __CUDACC__
#include <cuda_fp16.h>
#endif

#include <bit>
#include <cstddef>

#include "kernels/rules/types.h"

namespace hopd::kernels {

// Matches hopd::DType. Features may be stored as any, and are written as floats of up to 32 bits.
enum class Scalar : std::uint8_t {
  boolean,
  int8,
  uint8,
  int16,
  uint16,
  int32,
  uint32,
  int64,
  uint64,
  float16,
  bfloat16,
  float32,
  float64,
  scaled_int8,  // Only for stored rows: see ScaledInt8.
};

enum class Reduce : std::uint8_t { mean, sum, max };

// Some columns of a type's `features`: a node's own, or the aggregate over one relation. They lie
// side by side, so that one matrix product takes them all.
struct FeatureColumns {
  static constexpr std::uint32_t kAlignment = 8;  // Tensor cores need it.

  std::uint32_t array;
  std::uint32_t relation;  // kNone for the node's own features.
  std::uint32_t attribute;
  Scalar stored;
  std::uint32_t first;
  std::uint32_t count;
  std::uint32_t room;  // The columns are padded with zeros to this many.
};

// Devices produce different NaN bits, so `from` gives each type one canonical NaN.
struct Float32 {
  float value;

  HOPD_HOST_DEVICE static Float32 from(float value) {
    return {value == value
                ? value
                : std::bit_cast<float>(0x7fc00000)};  // NOLINT(misc-redundant-expression)
  }
  HOPD_HOST_DEVICE explicit operator float() const { return value; }
};

struct BFloat16 {
  std::uint16_t bits;

  // Rounds to the nearest, with ties to even.
  HOPD_HOST_DEVICE static BFloat16 from(float value) {
    const auto wide = std::bit_cast<std::uint32_t>(Float32::from(value).value);
    return {static_cast<std::uint16_t>((wide + 0x7fff + (wide >> 16 & 1)) >> 16)};
  }
  HOPD_HOST_DEVICE explicit operator float() const {
    return std::bit_cast<float>(std::uint32_t{bits} << 16);
  }
};

struct Float16 {
  std::uint16_t bits;

#ifdef __CUDACC__
  __device__ static Float16 from(float value) {
    return {isnan(value) ? std::uint16_t{0x7e00} : __half_as_ushort(__float2half_rn(value))};
  }
  __device__ explicit operator float() const { return __half2float(__ushort_as_half(bits)); }
#else
  static Float16 from(float value) {
    return std::bit_cast<Float16>(static_cast<_Float16>(Float32::from(value).value));
  }
  explicit operator float() const { return static_cast<float>(std::bit_cast<_Float16>(bits)); }
#endif
};

struct Float64 {
  double value;

  HOPD_HOST_DEVICE static Float64 from(float value) {
    return {value == value  // NOLINT(misc-redundant-expression)
                ? static_cast<double>(value)
                : std::bit_cast<double>(0x7ff8000000000000)};
  }
};

// A row of these starts with a float, by which each is multiplied. That scale has 16 significant
// bits, so the product is exact, and it cannot matter whether a device fuses it with a sum.
struct ScaledInt8 {
  static constexpr std::uint32_t kScaleMask = 0xffffff00;
  std::int8_t steps;
};

// Reads the values of a stored row as floats.
template <class Stored>
struct StoredRow {
  HOPD_HOST_DEVICE explicit StoredRow(const std::byte* row)
      : values(reinterpret_cast<const Stored*>(row)) {}
  HOPD_HOST_DEVICE float operator[](std::size_t column) const {
    return static_cast<float>(values[column]);
  }

  const Stored* values;
};

template <>
struct StoredRow<ScaledInt8> {
  HOPD_HOST_DEVICE explicit StoredRow(const std::byte* row)
      : values(reinterpret_cast<const ScaledInt8*>(row + sizeof(float))),
        scale(*reinterpret_cast<const float*>(row)) {}
  HOPD_HOST_DEVICE float operator[](std::size_t column) const {
    return static_cast<float>(values[column].steps) * scale;
  }

  const ScaledInt8* values;
  float scale;
};

// Calls use(T{}), where T is the C++ type of `scalar`. A StoredRow reads every such type.
#ifdef __CUDACC__
#pragma nv_exec_check_disable
#endif
template <class Use>
HOPD_HOST_DEVICE void with_stored_type(Scalar scalar, Use use) {
  switch (scalar) {
    case Scalar::int8:
      return use(std::int8_t{});
    case Scalar::boolean:
    case Scalar::uint8:
      return use(std::uint8_t{});
    case Scalar::int16:
      return use(std::int16_t{});
    case Scalar::uint16:
      return use(std::uint16_t{});
    case Scalar::int32:
      return use(std::int32_t{});
    case Scalar::uint32:
      return use(std::uint32_t{});
    case Scalar::int64:
      return use(std::int64_t{});
    case Scalar::uint64:
      return use(std::uint64_t{});
    case Scalar::float16:
      return use(Float16{});
    case Scalar::bfloat16:
      return use(BFloat16{});
    case Scalar::float32:
      return use(Float32{});
    case Scalar::float64:
      return use(double{});
    case Scalar::scaled_int8:
      return use(ScaledInt8{});
  }
}

// Calls use(T{}), where T is Float16, BFloat16 or Float32, as `scalar` says.
#ifdef __CUDACC__
#pragma nv_exec_check_disable
#endif
template <class Use>
HOPD_HOST_DEVICE void with_written_type(Scalar scalar, Use use) {
  if (scalar == Scalar::float16) return use(Float16{});
  scalar == Scalar::bfloat16 ? use(BFloat16{}) : use(Float32{});
}

// Calls use(Stored{}, Given{}), for an attribute that is stored narrower than it was given.
#ifdef __CUDACC__
#pragma nv_exec_check_disable
#endif
template <class Use>
HOPD_HOST_DEVICE void with_narrow_types(Scalar stored, Scalar given, Use use) {
  if (stored == Scalar::scaled_int8) {
    if (given == Scalar::float16) return use(ScaledInt8{}, Float16{});
    if (given == Scalar::bfloat16) return use(ScaledInt8{}, BFloat16{});
    return given == Scalar::float32 ? use(ScaledInt8{}, Float32{}) : use(ScaledInt8{}, Float64{});
  }
  if (stored == Scalar::float16)
    return given == Scalar::float32 ? use(Float16{}, Float32{}) : use(Float16{}, Float64{});
  return given == Scalar::float32 ? use(BFloat16{}, Float32{}) : use(BFloat16{}, Float64{});
}

// Adds one more source to an aggregate, which starts as the first source's value. NaN propagates.
HOPD_HOST_DEVICE inline float combine(Reduce reduce, float so_far, float value) {
  if (reduce != Reduce::max) return so_far + value;
  return value > so_far || value != value ? value : so_far;  // NOLINT(misc-redundant-expression)
}

HOPD_HOST_DEVICE inline float conclude(Reduce reduce, float combined, Position sources) {
  return reduce == Reduce::mean && sources > 1 ? combined / static_cast<float>(sources) : combined;
}

}  // namespace hopd::kernels
