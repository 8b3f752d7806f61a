#pragma once

#include <functional>

#include "kernels/cuda/common/runtime.h"

namespace hopd::kernels {

// Brings an array's copy on a GPU up to date with the host's, while other kernels read it. One
// thread at a time may use it.
class Patcher {
 public:
  // Calls task(0) to task(count - 1), on any threads.
  using ForEach = void (*)(std::size_t count, const std::function<void(std::size_t)>& task);

  Patcher(int gpu, ForEach for_each) : gpu_(gpu), for_each_(for_each), stream_(gpu) {}

  // Copies `run`, which lies within `host`, and only then the 32-bit words with those indices.
  // Returns once all is there.
  void patch(std::byte* copy, std::span<const std::byte> host, std::span<const std::byte> run,
             std::span<const std::uint64_t> words);

 private:
  int gpu_;
  ForEach for_each_;
  Stream stream_;
  PinnedBuffer staged_;
};

}  // namespace hopd::kernels
