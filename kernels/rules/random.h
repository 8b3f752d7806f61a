// Counter-based random numbers: draw i of a key is output i of SplitMix64 (Steele, Lea and Flood,
// 2014) started at that key. Any thread can compute any draw, in integers alone.
#pragma once

#include "kernels/rules/types.h"

namespace hopd::kernels {

using RandomKey = std::uint64_t;

HOPD_HOST_DEVICE constexpr std::uint64_t random_bits(RandomKey key, std::uint64_t draw) {
  std::uint64_t bits = key + (draw + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

// The high word of bits * bound. No value is likelier than another by more than 2^-64.
HOPD_HOST_DEVICE constexpr std::uint32_t random_below(RandomKey key, std::uint64_t draw,
                                                      std::uint32_t bound) {
  const std::uint64_t bits = random_bits(key, draw);
  const std::uint64_t carry = ((bits & 0xffffffff) * bound) >> 32;
  return static_cast<std::uint32_t>(((bits >> 32) * bound + carry) >> 32);
}

// The seed is hashed first, so that consecutive seeds share no draws.
HOPD_HOST_DEVICE constexpr RandomKey hop_key(std::uint64_t seed, std::uint32_t hop,
                                             std::uint32_t relation) {
  return random_bits(random_bits(seed, 0), (std::uint64_t{relation} << 32) | hop);
}

// Keyed by position, not by node id: a repeated seed draws afresh each time.
HOPD_HOST_DEVICE constexpr RandomKey target_key(RandomKey hop, Position position) {
  return random_bits(hop, position);
}

}  // namespace hopd::kernels
