#include <algorithm>
#include <cstring>

#include "kernels/cuda/common/tasks.h"
#include "kernels/cuda/patch.h"

namespace hopd::kernels {
namespace {

constexpr std::size_t kWordsAtOnce = 1 << 20;
constexpr std::uint32_t kAhead = 32;

__global__ void __launch_bounds__(kBlockThreads)
    scatter(const std::uint64_t* __restrict__ indices, const std::uint32_t* __restrict__ values,
            std::uint32_t count, std::uint32_t* to) {
  const std::uint32_t at = blockIdx.x * kBlockThreads + threadIdx.x;
  if (at < count) *static_cast<volatile std::uint32_t*>(to + indices[at]) = values[at];
}

}  // namespace

void Patcher::patch(std::byte* copy, std::span<const std::byte> host,
                    std::span<const std::byte> run, std::span<const std::uint64_t> words) {
  use_gpu(gpu_);
  if (staged_.size() == 0)
    staged_ = PinnedBuffer(gpu_, kWordsAtOnce * (sizeof(std::uint64_t) + sizeof(std::uint32_t)));
  auto* const indices = staged_.as<std::uint64_t>();
  auto* const values = reinterpret_cast<std::uint32_t*>(indices + kWordsAtOnce);
  stream_.copy(run, copy + (run.data() - host.data()));
  while (!words.empty()) {
    const auto count = static_cast<std::uint32_t>(std::min(words.size(), kWordsAtOnce));
    for (std::uint32_t i = 0; i < count; ++i) {
      if (i + kAhead < count) __builtin_prefetch(host.data() + words[i + kAhead] * sizeof *values);
      indices[i] = words[i];
      std::memcpy(values + i, host.data() + words[i] * sizeof *values, sizeof *values);
    }
    scatter<<<divide_up(count, kBlockThreads), kBlockThreads, 0, stream_.get()>>>(
        indices, values, count, reinterpret_cast<std::uint32_t*>(copy));
    check_cuda(cudaGetLastError(), "updating a graph");
    words = words.subspan(count);
    if (!words.empty()) stream_.wait();
  }
  stream_.wait();
}

}  // namespace hopd::kernels
