// What clients ask of a simulated rank. Each call blocks, and throws hopd::Error if it is refused.
#pragma once

#include "tests/simulation/simulated_rank.h"

namespace hopd::test {

inline constexpr const char* kName = "g";

// `number` tells each change's content from every other's. With `holders` of kRanks the graph is
// whole on each rank. These two return the version made, or nothing if asked to try later.
std::optional<std::uint64_t> load(SimulatedRank& rank, std::uint64_t number, std::uint32_t holders);
std::optional<std::uint64_t> update(SimulatedRank& rank, std::uint64_t number);

// Every version that a load or an update with this number could make.
std::vector<std::uint64_t> versions_of(std::uint64_t number);

}  // namespace hopd::test
