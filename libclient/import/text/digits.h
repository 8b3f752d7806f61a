#pragma once

#include <bit>
#include <cstdint>
#include <cstring>

namespace hopd::import {

// How many bytes `read_digits` may look at, beyond the digits.
inline constexpr std::size_t kDigitsOverread = 8;

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

// Moves `at` past a run of digits, and returns their value modulo 2^32. It takes the first eight at
// once, since a loop's end would be mispredicted for most ids.
inline std::uint32_t read_digits(const char*& at) {
  static_assert(std::endian::native == std::endian::little);
  constexpr std::uint64_t kEachByte = 0x0101010101010101;
  std::uint64_t word = 0;
  std::memcpy(&word, at, sizeof word);
  word ^= '0' * kEachByte;
  const std::uint64_t above_nine = (word | (word + 0x76 * kEachByte)) & (0x80 * kEachByte);
  const int digits = std::countr_zero(above_nine) / 8;
  if (digits == 0) return 0;
  at += digits;
  // Zeros are shifted in ahead of the number, and neighbours then join into twos, fours and eight.
  word <<= 64 - 8 * digits;
  word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
  word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
  auto value = static_cast<std::uint32_t>(word * 10'000 + (word >> 32));
  for (; is_digit(*at); ++at) value = 10 * value + (*at - '0');
  return value;
}

}  // namespace hopd::import
