#pragma once

#include <hopd/error.h>

namespace hopd::daemon {

// The exception being handled, as a client should hear of it. An unexpected one is logged too.
Error current_error();

}  // namespace hopd::daemon
