#pragma once

#include <memory>

#include "kernels/sampler.h"

namespace hopd::kernels {

// The number of threads changes the speed, never the result.
std::unique_ptr<Sampler> make_cpu_sampler(std::size_t threads);

}  // namespace hopd::kernels
