#pragma once

#include "kernels/router.h"

namespace hopd::kernels {

std::unique_ptr<Router> make_cpu_router(std::size_t threads);

}  // namespace hopd::kernels
