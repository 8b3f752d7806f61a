// From Hopper on, a kernel can start while the previous one is still flushing its writes
// (programmatic dependent launch). That saves a lone request 2 us a kernel.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>

namespace hopd::kernels {

// A kernel that `launch_chained` starts must call this first.
__device__ inline void await_earlier_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

// Whether this thread's GPU runs code in which `await_earlier_kernel` really waits.
bool kernels_can_chain();

// The compiler may read through a __restrict__ argument before the wait, so such memory must not
// have been written by the kernel just before. A failure is left for cudaGetLastError.
template <class... Parameters, class... Arguments>
void launch_chained(void (*kernel)(Parameters...), dim3 grid, std::uint32_t threads,
                    cudaStream_t stream, const Arguments&... arguments) {
  cudaLaunchAttribute chained{cudaLaunchAttributeProgrammaticStreamSerialization};
  chained.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{grid,   threads,  0,
                                  stream, &chained, kernels_can_chain() ? 1U : 0U};
  cudaLaunchKernelEx(&config, kernel, arguments...);
}

}  // namespace hopd::kernels
