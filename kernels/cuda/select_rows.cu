#include "kernels/cuda/common/copy_rows.cuh"
#include "kernels/select_rows.h"

namespace hopd::kernels {
namespace {

__global__ void __launch_bounds__(kBlockThreads) select_kernel(const RowSelection selection) {
  copy_rows(static_cast<Position>(selection.count), static_cast<std::uint32_t>(selection.row_bytes),
            selection.out, [&](Position at) {
              const auto id = static_cast<std::uint64_t>(selection.ids[at]);
              if (id >= selection.table_rows) __trap();
              return selection.table + id * selection.row_bytes;
            });
}

}  // namespace

bool launch_select_rows(const RowSelection& selection, int gpu, cudaStream_t stream) {
  int multiprocessors = 0;
  if (cudaSetDevice(gpu) == cudaSuccess &&
      cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, gpu) ==
          cudaSuccess) {
    const std::uint32_t blocks = multiprocessors * kGatherBlocksPerMultiprocessor;
    select_kernel<<<blocks, kBlockThreads, 0, stream>>>(selection);
  }
  return cudaGetLastError() == cudaSuccess && multiprocessors > 0;
}

}  // namespace hopd::kernels
