// Which of this machine's interfaces a cluster's traffic uses.
#pragma once

#include "daemon/common/config.h"

namespace hopd::daemon {

// Returns cluster.listen if set; else this rank's own address, if that is numeric; else every
// interface, since a machine often resolves its own name only to loopback.
protocol::Address listening_address(const ClusterConfig& config);

// Whether no traffic between the ranks can leave this machine.
bool is_all_on_loopback(const ClusterConfig& config);

// Sets what NCCL reads from the environment, unless it is set. Call it before any thread starts.
void prepare_nccl_environment(const ClusterConfig& config);

}  // namespace hopd::daemon
