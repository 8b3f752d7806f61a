#pragma once

#include "daemon/server/session.h"

namespace hopd::daemon {

// The bytes of such jobs' results that a stream should keep asked for, unless it has its own limit.
std::uint64_t usual_read_ahead(const QueuedJob& queued, Memory memory,
                               const std::map<std::uint64_t, Session>& sessions);

}  // namespace hopd::daemon
