#pragma once

#include "daemon/cluster/commit/peer_calls.h"
#include "daemon/load/update_target.h"

namespace hopd::daemon {

// Updates a graph on all ranks or none. Each rank gets the whole update, and stages its own next
// version on disk; then rank 0 commits a manifest, as for a load.
std::unique_ptr<UpdateTarget> make_cluster_update_target(const ClusterConfig& config,
                                                         const Catalog& catalog,
                                                         const Updater& updater,
                                                         Membership& membership, PeerCalls& calls);

}  // namespace hopd::daemon
