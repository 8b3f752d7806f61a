#pragma once

#include <hopd/share.h>

#include "libclient/src/graph/graph_handle.h"

namespace hopd::detail {

// The first trainer runs one load, and the trainers take turns to send it their shares, each
// through its own daemon. Throws hopd::Error, or what Trainers::all_gather throws.
std::shared_ptr<GraphHandle> load_together(const std::shared_ptr<Connection>& connection,
                                           const std::string& name, const Share& share,
                                           const Trainers& trainers, const LoadOptions& options);

}  // namespace hopd::detail
