// A thread reads and writes a few neighbouring columns of a row at once.
#pragma once

#include "kernels/cuda/common/tasks.h"

namespace hopd::kernels {

template <class T>
struct alignas(kThreadColumns * sizeof(T) < 16 ? kThreadColumns * sizeof(T) : 16) Piece {
  T values[kThreadColumns];
};

// With kWhole, rows are whole aligned pieces. Without it, at most `count` values are read.
template <class T, bool kWhole>
__device__ Piece<T> read_piece(const T* from, std::uint32_t count) {
  if constexpr (kWhole) return *reinterpret_cast<const Piece<T>*>(from);
  Piece<T> piece{};
#pragma unroll
  for (std::uint32_t i = 0; i < kThreadColumns; ++i) {
    if (i < count) piece.values[i] = from[i];
  }
  return piece;
}

// A piece of a stored row, which is widened only when it is used.
template <class Stored>
struct StoredPiece {
  Piece<Stored> piece;

  template <bool kWhole>
  __device__ void read(const std::byte* row, std::uint32_t column, std::uint32_t count) {
    piece = read_piece<Stored, kWhole>(StoredRow<Stored>(row).values + column, count);
  }
  __device__ float operator[](std::uint32_t i) const { return static_cast<float>(piece.values[i]); }
};

template <>
struct StoredPiece<ScaledInt8> {
  Piece<ScaledInt8> piece;
  float scale;

  // Such a row is padded to whole pieces.
  template <bool kWhole>
  __device__ void read(const std::byte* row, std::uint32_t column, std::uint32_t count) {
    const StoredRow<ScaledInt8> stored(row);
    piece = read_piece<ScaledInt8, true>(stored.values + column, count);
    scale = stored.scale;
  }
  __device__ float operator[](std::uint32_t i) const {
    return static_cast<float>(piece.values[i].steps) * scale;
  }
};

// `values` has kThreadColumns floats. Unless the piece `is_whole`, at most `count` are written.
template <class Written, class Values>
__device__ void write_piece(const Values& values, Written* to, std::uint32_t count, bool is_whole) {
  Piece<Written> converted;
#pragma unroll
  for (std::uint32_t i = 0; i < kThreadColumns; ++i) {
    converted.values[i] = Written::from(values[i]);
    if (!is_whole && i < count) to[i] = converted.values[i];
  }
  if (is_whole) *reinterpret_cast<Piece<Written>*>(to) = converted;
}

}  // namespace hopd::kernels
