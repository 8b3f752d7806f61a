// The ways to draw a node's edges. The checks, hopctl's flag and Python's argument come from here.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace hopd {

// What to take from a column of d entries at fanout k.
enum class Strategy : std::uint8_t {
  uniform,    // min(k, d) distinct entries, every subset equally likely.
  reservoir,  // The same distribution, by a pass over the whole column.
  first,      // The first min(k, d) entries.
  weighted,   // Successive draws in proportion to weight. A weight of 0 is never drawn.
  latest,     // The last min(k, d) entries: the most recent.
  labor,  // LABOR-0: each entry has the chance k / d, but nodes tend to choose the same sources.
};

struct StrategyInfo {
  const char* name;
  bool may_replace = false;
  bool needs_weights = false;
  bool needs_times = false;
};

// In the order of Strategy.
inline constexpr auto kStrategies = std::to_array<StrategyInfo>({
    {.name = "uniform", .may_replace = true},
    {.name = "reservoir"},
    {.name = "first"},
    {.name = "weighted", .may_replace = true, .needs_weights = true},
    {.name = "latest", .needs_times = true},
    {.name = "labor"},
});

constexpr StrategyInfo info_of(Strategy strategy) {
  return kStrategies.at(static_cast<std::size_t>(strategy));
}

// Which nodes a hop expands.
enum class Frontier : std::uint8_t {
  newest,  // The nodes that the previous hop found, as in PyG.
  all,     // Every node so far, afresh, as in DGL.
};

}  // namespace hopd
