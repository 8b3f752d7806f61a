// Converts the daemon's own types to the replies of wire.fbs.
#pragma once

#include "daemon/device/hardware.h"
#include "daemon/engine/queued_job.h"
#include "daemon/version/graph.h"
#include "libclient/protocol/message.h"

namespace hopd::daemon {

class PartRegistry;

template <class Table>
wire::ReplyBodyUnion reply_of(Table table) {
  return protocol::body_of<wire::ReplyBodyUnion>(std::move(table));
}

wire::FailureT describe(const Error& error);

// `parts` is null on a daemon without a cluster, which has no partitioned graphs.
wire::GraphInfoT describe(const Graph& graph, const Hardware& hardware, const PartRegistry* parts);

// Leaves out the slot's id, which Session::hand_over gives.
wire::SampledT describe(const Sample& sample);

std::unique_ptr<wire::MemoryUse> describe(const shm::Budget& budget);

}  // namespace hopd::daemon
