#pragma once

#include <memory>

#include "daemon/common/config.h"
#include "daemon/server/service.h"

namespace hopd::daemon {

// Serves /metrics for Prometheus, on threads of its own, while the result lives. Null if there is
// no port. Throws hopd::Error if it cannot listen.
std::shared_ptr<void> serve_metrics(const MetricsConfig& config, Service& service);

}  // namespace hopd::daemon
