// Builds base arrays for a version, with its overlay in them. Both calls throw hopd::Error.
#pragma once

#include <stop_token>

#include "daemon/version/fold_plan.h"

namespace hopd::daemon {

// Builds what the plan does not keep, and returns all the version's arrays, sealed. It gives up
// once `stop` is requested.
GraphArrays fold(const Graph& graph, FoldPlan plan, const Replacements& replacements,
                 shm::Budget& budget, const DiskTier& disk, const std::stop_token& stop = {});

// One array of the version, for a client to map. Null if it is empty or absent. One thread at a
// time may call this.
std::shared_ptr<const Array> array_to_map(const Graph& graph, const Graph::ArrayKey& key,
                                          shm::Budget& budget);

}  // namespace hopd::daemon
