// The graphs of a soak. Every process makes the same ones for itself.
#pragma once

#include <hopd/client.h>

#include <array>

#include "tests/support/reference.h"

namespace hopd::test {

// Loaded once, and never dropped.
inline constexpr std::array kLastingGraphs{"replicated", "by-hash", "by-range"};

// Clients load, overwrite and drop these, each time with one of kVariants contents.
inline constexpr std::array kPassingGraphs{"passing-a", "passing-b"};
inline constexpr int kVariants = 4;

// A variant is known by its node count.
inline constexpr std::int64_t kSoakNodes = 2000;

inline Edges soak_edges(std::int64_t variant) {
  Edges edges = skewed_edges(kSoakNodes + variant, 30'000, variant);
  for (std::int64_t edge = 0; edge < std::ssize(edges.sources); ++edge) {
    edges.weights.push_back(static_cast<double>(edge % 7));
    edges.times.push_back(edge * 37 % 100);
  }
  return edges;
}

}  // namespace hopd::test
