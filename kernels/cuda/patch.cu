#include <algorithm>

#include "kernels/cuda/common/tasks.h"
#include "kernels/cuda/patch.h"

namespace hopd::kernels {
namespace {

constexpr std::size_t kWordsAtOnce = 1 << 20;
constexpr std::size_t kRunBytesAtOnce = 8 << 20;
constexpr std::size_t kAhead = 64;

// What is worth a thread of its own.
constexpr std::size_t kWordsAPiece = 1 << 14;
constexpr std::size_t kRunBytesAPiece = 1 << 19;

struct Staged {
  std::byte run[kRunBytesAtOnce];
  std::uint64_t indices[kWordsAtOnce];
  std::uint32_t values[kWordsAtOnce];
};

__global__ void __launch_bounds__(kBlockThreads)
    scatter(const std::uint64_t* __restrict__ indices, const std::uint32_t* __restrict__ values,
            std::uint32_t count, std::uint32_t* to) {
  const std::uint32_t at = blockIdx.x * kBlockThreads + threadIdx.x;
  if (at < count) *static_cast<volatile std::uint32_t*>(to + indices[at]) = values[at];
}

}  // namespace

// The driver would stage the run too, but on one thread.
void Patcher::patch(std::byte* copy, std::span<const std::byte> host,
                    std::span<const std::byte> run, std::span<const std::uint64_t> words) {
  use_gpu(gpu_);
  if (staged_.size() == 0) staged_ = PinnedBuffer(gpu_, sizeof(Staged));
  Staged& staged = *staged_.as<Staged>();
  const auto* const values = reinterpret_cast<const std::uint32_t*>(host.data());
  while (!run.empty() || !words.empty()) {
    const std::size_t bytes = std::min(run.size(), kRunBytesAtOnce);
    const std::size_t count = bytes == run.size() ? std::min(words.size(), kWordsAtOnce) : 0;
    const std::size_t pieces = 1 + bytes / kRunBytesAPiece + count / kWordsAPiece;
    for_each_(pieces, [&](std::size_t piece) {
      const std::size_t first = bytes * piece / pieces;
      std::copy_n(run.data() + first, bytes * (piece + 1) / pieces - first, staged.run + first);
      for (std::size_t i = count * piece / pieces; i < count * (piece + 1) / pieces; ++i) {
        if (i + kAhead < count) __builtin_prefetch(values + words[i + kAhead]);
        staged.indices[i] = words[i];
        staged.values[i] = values[words[i]];
      }
    });
    stream_.copy({staged.run, bytes}, copy + (run.data() - host.data()));
    if (const auto threads = static_cast<std::uint32_t>(count); threads > 0) {
      scatter<<<divide_up(threads, kBlockThreads), kBlockThreads, 0, stream_.get()>>>(
          staged.indices, staged.values, threads, reinterpret_cast<std::uint32_t*>(copy));
      check_cuda(cudaGetLastError(), "updating a graph");
    }
    stream_.wait();
    run = run.subspan(bytes);
    words = words.subspan(count);
  }
}

}  // namespace hopd::kernels
