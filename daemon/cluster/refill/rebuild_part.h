#pragma once

#include "daemon/cluster/refill/peer_graph.h"

namespace hopd::daemon {

// For each part that this rank is to hold, a rank that holds it too.
using PartSources = std::map<Rank, std::shared_ptr<const PeerGraph>>;

// Builds this rank's arrays from the columns and rows that the sources have, and reads no others.
// The result is sealed and verified. Throws hopd::Error.
GraphArrays rebuild_part(Rank rank, const PartSources& sources, shm::Budget& budget);

}  // namespace hopd::daemon
