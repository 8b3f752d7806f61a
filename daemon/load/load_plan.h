#pragma once

#include <hopd/info.h>

#include "daemon/load/load_target.h"

namespace hopd::daemon {

// The one gate between a client's announcement and a load: it checks every name and size. Throws
// hopd::Error.
LoadPlan plan_from(const wire::BeginLoad& request, const LoadLimits& limits);

// Throws hopd::Error, saying that this daemon cannot load `what`, unless `holds`.
void require_supported(bool holds, const char* what);

}  // namespace hopd::daemon
