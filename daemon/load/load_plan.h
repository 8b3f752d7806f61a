#pragma once

#include <hopd/info.h>

#include "daemon/load/load_target.h"

namespace hopd::daemon {

// Checks every name and size that a client announces for a load. Throws hopd::Error.
LoadPlan plan_from(const wire::BeginLoad& request, const LoadLimits& limits);

}  // namespace hopd::daemon
