#pragma once

#include "daemon/load/csc_builder.h"

namespace hopd::daemon {

// Once every edge is in place: puts each column in time order, ties as they came, and gives its
// weights the form that the kernels read.
void settle_columns(CscArrays csc);

}  // namespace hopd::daemon
