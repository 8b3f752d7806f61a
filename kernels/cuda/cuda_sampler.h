#pragma once

#include <memory>

#include "kernels/sampler.h"

namespace hopd::kernels {

// Its jobs' graphs and results must be addressable from `gpu`. Its steps throw CudaError when the
// GPU fails.
std::unique_ptr<Sampler> make_cuda_sampler(int gpu);

}  // namespace hopd::kernels
