#pragma once

#include <hopd/error.h>

namespace hopd::daemon {

// Converts the exception being handled into an Error for a client. An unexpected one is logged too.
Error current_error();

}  // namespace hopd::daemon
