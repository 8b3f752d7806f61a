// GPU memory that two processes share. It goes through the CUDA driver alone, which is loaded on
// first use, so a program that never asks for a GPU needs none.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>

#include "shm/descriptor.h"

namespace hopd::shm {

// Thrown for any failure but a lack of memory, which is std::bad_alloc.
class GpuError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The driver is installed, and says that the GPUs will be ready later.
class GpuNotReady : public GpuError {
 public:
  using GpuError::GpuError;
};

// A GPU's ordinal is valid only within one process. Only its UUID means the same to another.
using GpuUuid = std::array<std::uint8_t, 16>;
GpuUuid gpu_uuid(int gpu);  // A MIG instance gives its own UUID, not its card's.

// These create no CUDA context. Versions are as CUDA writes them: 12040 is 12.4.
int gpu_count();
bool admits_one_process(int gpu);  // Whether the GPU is in exclusive-process mode.
std::optional<int> driver_version();

// The oldest driver that runs this build's kernels, or 0 if it has none.
int least_driver_version();

// Call this on a background thread, whose CUDA calls would otherwise spoil a CUDA graph that
// another thread is capturing. Does nothing until this process has used a GPU.
void work_beside_stream_capture();

// Waits until the bytes have arrived.
void copy_from_gpu(int gpu, const void* from, std::span<std::byte> to);

// A mapping of shared GPU memory. The memory lasts until every process has dropped its mapping.
struct GpuSegment {
  std::shared_ptr<std::byte> address;  // Not readable by the host.
  std::size_t size = 0;
  Descriptor descriptor;  // Only the creator has one.
};

// Creates a segment of at least `bytes`, filled with zeroes.
GpuSegment create_gpu_segment(int gpu, std::size_t bytes);
GpuSegment map_gpu_segment(int gpu, const Descriptor& descriptor, std::size_t size);

// Marks the work queued so far on a stream. Destroying it waits for that work.
class GpuFence {
 public:
  // `stream` is a cudaStream_t. A stream that fails counts as finished: nothing more runs on it.
  GpuFence(int gpu, void* stream);

  // Marks the work on all of this process's streams on the GPU, even on destroyed ones. This spoils
  // any CUDA graph that any thread is capturing on that GPU.
  static GpuFence of_all_streams(int gpu);

  bool reached() const;

 private:
  GpuFence() = default;
  bool create_event();

  std::shared_ptr<void> event_;  // Null if the stream was idle.
};

}  // namespace hopd::shm
