#pragma once

#include "kernels/router.h"

namespace hopd::kernels {

// The router's steps throw CudaError when the GPU fails.
std::unique_ptr<Router> make_cuda_router(int gpu);

}  // namespace hopd::kernels
