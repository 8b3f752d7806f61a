#pragma once

#include <hopd/options.h>

#include "libclient/src/graph/graph_handle.h"
#include "libclient/src/upload/graph_to_send.h"

namespace hopd::detail {

// Streams a graph to the daemon, in pieces, and returns a handle to it.
std::shared_ptr<GraphHandle> load_graph(std::shared_ptr<Connection> connection,
                                        const std::string& name, const GraphToSend& graph,
                                        const LoadOptions& options);

}  // namespace hopd::detail
