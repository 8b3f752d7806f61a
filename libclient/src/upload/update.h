#pragma once

#include "libclient/src/graph/graph_handle.h"

namespace hopd::detail {

// Implements Graph::update.
std::shared_ptr<GraphHandle> update_graph(GraphHandle& graph, const Update& update);

}  // namespace hopd::detail
