#pragma once

#include <cstdint>

namespace hopd::kernels {

// For __launch_bounds__: `wanted` blocks a multiprocessor, or as many as this card has threads for.
constexpr std::uint32_t resident_blocks(std::uint32_t threads, std::uint32_t wanted) {
#if __CUDA_ARCH__ == 750
  constexpr std::uint32_t kResidentThreads = 1024;
#else
  constexpr std::uint32_t kResidentThreads = 1536;  // At least, on all later cards.
#endif
  return wanted * threads <= kResidentThreads ? wanted : kResidentThreads / threads;
}

}  // namespace hopd::kernels
