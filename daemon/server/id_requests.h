// Translates between a mapped node type's ids and its numbers. Bad requests throw hopd::Error.
#pragma once

#include "daemon/version/graph.h"
#include "libclient/protocol/message.h"

namespace hopd::daemon {

wire::FoundNodesT answer_to(const Graph& graph, const wire::FindIds& request);
wire::IdsT answer_to(const Graph& graph, const wire::GetIds& request);

// Whether the answer takes only microseconds.
bool is_quick(const Graph& graph, const wire::FindIds& request);
bool is_quick(const Graph& graph, const wire::GetIds& request);

}  // namespace hopd::daemon
