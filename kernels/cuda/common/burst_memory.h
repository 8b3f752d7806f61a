// The memory that one submission's kernels work in.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "kernels/cuda/common/runtime.h"
#include "kernels/rules/types.h"

namespace hopd::kernels {

// A bump allocator. Without a base address it only counts bytes.
class Region {
 public:
  static constexpr std::size_t kAlignment = 256;

  Region() = default;
  explicit Region(std::byte* base) : base_(base) {}

  template <class T>
  T* take(std::uint64_t count, std::size_t alignment = kAlignment) {
    const std::size_t at = round_up(used_, alignment);
    used_ = at + count * sizeof(T);
    return base_ != nullptr ? reinterpret_cast<T*>(base_ + at) : nullptr;
  }

  std::byte* base() const { return base_; }
  std::size_t bytes() const { return round_up(used_, kAlignment); }

 private:
  std::byte* base_ = nullptr;
  std::size_t used_ = 0;
};

// `base + offset`, but still null while a plan is only measured.
template <class T>
T* past(T* base, std::size_t offset) {
  return base != nullptr ? base + offset : nullptr;
}

struct Regions {
  Region tasks;    // On the GPU, copied from `pinned_tasks`.
  Region blank;    // On the GPU, filled with ones.
  Region scratch;  // On the GPU, written before it is read.
  Region io;       // Pinned.
  std::byte* pinned_tasks = nullptr;

  // Queues `values` for the GPU, and returns where they will be.
  template <class T>
  std::span<T> stage(const std::vector<T>& values) {
    T* const on_gpu = tasks.take<T>(values.size(), 16);
    if (on_gpu == nullptr || values.empty()) return {};
    const std::ptrdiff_t at = reinterpret_cast<std::byte*>(on_gpu) - tasks.base();
    std::ranges::copy(std::as_bytes(std::span(values)), pinned_tasks + at);
    return {on_gpu, values.size()};
  }
};

// Memory is reused, so a submission's kernels must have ended before the next is laid out.
class BurstMemory {
 public:
  explicit BurstMemory(int gpu) : gpu_(gpu) {}

  // Calls plan(regions) to measure, and again with memory. Then queues the copying and filling.
  template <class Plan>
  auto lay_out(Plan plan, cudaStream_t stream) {
    Regions measured;
    plan(measured);
    Regions regions = reserve(measured);
    auto planned = plan(regions);
    prepare(regions, stream);
    return planned;
  }

  void free() {
    device_ = {};
    pinned_ = {};
  }

 private:
  Regions reserve(const Regions& measured);
  static void prepare(const Regions& regions, cudaStream_t stream);

  int gpu_;
  DeviceBuffer device_;
  PinnedBuffer pinned_;
};

}  // namespace hopd::kernels
