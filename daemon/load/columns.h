#pragma once

#include "daemon/load/csc_builder.h"

namespace hopd::daemon {

// Call this once every edge is in place. It sorts each column stably by time, and converts the
// weights to the form that the kernels read.
void settle_columns(CscArrays csc);

}  // namespace hopd::daemon
