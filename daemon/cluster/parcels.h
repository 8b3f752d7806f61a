// How the asks between two ranks lie in memory. Both ends work it out alike from the counts.
#pragma once

#include <span>
#include <vector>

#include "daemon/cluster/letter.h"
#include "kernels/router.h"

namespace hopd::daemon {

// One hop of one job, as far as it concerns one rank.
struct Ask {
  std::uint64_t version;
  kernels::PickRule rule;
  kernels::RandomKey key;
  bool edge_ids;
  kernels::Demand demand;
};

using Asks = std::vector<Ask>;

// All the asks' rows, then all their edges, so that each direction is one transfer.
struct Shipment {
  std::span<std::byte> rows;
  std::span<std::byte> edges;
  std::vector<kernels::Parcel> parcels;  // One an ask.
};

std::size_t bytes_for(const Asks& asks);

// `memory` has that many bytes, from a multiple of 8.
Shipment lay_out(const Asks& asks, std::byte* memory);

peers::CountsT counts_of(const Asks& asks, std::uint64_t room);

// Nothing unless the kernels can take them.
std::optional<Asks> asks_in(const peers::CountsT& counts);

}  // namespace hopd::daemon
