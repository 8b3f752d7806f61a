#pragma once

#include <span>

#include "libclient/protocol/message.h"

namespace hopd::detail {

// Describes the graph that the trainers' shares make. Throws hopd::Error, naming a trainer whose
// share does not fit the first's.
wire::BeginLoadT join_shares(std::span<const wire::ShareReportT> reports);

}  // namespace hopd::detail
