#include "kernels/cuda/common/runtime.h"
#include "tests/end_to_end/slow_copy.h"

namespace hopd::test {
namespace {

__device__ std::uint64_t nanoseconds() {
  std::uint64_t now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

__global__ void dawdle() {
  for (const std::uint64_t start = nanoseconds(); nanoseconds() - start < 50'000'000;) {
  }
}

}  // namespace

void queue_slow_copy(const std::int64_t* from, std::size_t count, std::int64_t* to,
                     cudaStream_t stream) {
  dawdle<<<1, 1, 0, stream>>>();
  kernels::check_cuda(cudaMemcpyAsync(to, from, count * sizeof *from, cudaMemcpyDefault, stream),
                      "copying");
}

}  // namespace hopd::test
