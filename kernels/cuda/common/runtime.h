// Owners for what the CUDA runtime hands out, and its errors as exceptions.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>

namespace hopd::kernels {

class CudaError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Throws std::bad_alloc if memory ran out and CudaError for any other failure. Either way it
// clears the thread's last error, so that only a sticky one can fail a later call.
void check_cuda(cudaError_t status, const char* doing);

struct GpuProperties {
  std::string name;
  std::uint64_t memory;
};

GpuProperties gpu_properties(int gpu);

// Throws CudaError unless this build has kernels for `gpu`, and it accepts this process.
void check_gpu_usable(int gpu);

std::uint32_t multiprocessors(int gpu);

// Makes `gpu` this thread's device. Any other call on a thread without one would open GPU 0.
void use_gpu(int gpu);

// cudaFree waits for every stream, and meanwhile blocks every thread's launches. A transfer may
// wait seconds for a stopped peer. So while any TransferUnderWay lives, the buffers and pins below
// defer their freeing, and the last one's destructor does it.
class TransferUnderWay {
 public:
  TransferUnderWay();
  TransferUnderWay(const TransferUnderWay&) = delete;
  TransferUnderWay& operator=(const TransferUnderWay&) = delete;
  ~TransferUnderWay();
};

// As a kernel's blocks end, those of a higher priority take their places.
enum class Priority : std::uint8_t { low, high };

// A stream that does not wait for the default one. Any thread may call `wait`, but the other calls
// need a thread whose current GPU is the stream's.
class Stream {
 public:
  explicit Stream(int gpu, Priority priority = Priority::high);
  cudaStream_t get() const { return stream_.get(); }
  void wait() const;
  bool is_busy() const;  // A failure is left for `wait` to report.

  // These only queue their work. Either end of a copy may be on the host or on this GPU.
  void copy(std::span<const std::byte> from, void* to) const;
  void copy_to_gpu(int other, std::span<const std::byte> from, void* to) const;
  void fill(std::span<std::byte> memory, std::uint8_t value) const;

 private:
  struct Destroy {
    int gpu;
    void operator()(cudaStream_t stream) const;
  };
  int gpu() const { return stream_.get_deleter().gpu; }

  std::unique_ptr<CUstream_st, Destroy> stream_;
};

// Pinned memory is the host's, and kernels read and write it at the same address.
enum class MemoryKind : std::uint8_t { device, pinned };

template <MemoryKind kKind>
class Buffer {
 public:
  Buffer() = default;
  Buffer(int gpu, std::size_t bytes);
  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(data());
  }
  std::byte* data() const { return memory_.get(); }
  std::size_t size() const { return memory_ ? memory_.get_deleter().bytes : 0; }

 private:
  struct Free {
    int gpu;
    std::size_t bytes;
    void operator()(std::byte* memory) const;
  };
  std::unique_ptr<std::byte, Free> memory_;
};

using DeviceBuffer = Buffer<MemoryKind::device>;
using PinnedBuffer = Buffer<MemoryKind::pinned>;

// Copies `bytes` to a new buffer, and waits until they are there.
DeviceBuffer upload(int gpu, std::span<const std::byte> bytes);

// Pins part of a writable mapping for every GPU, and keeps the mapping alive until it is unpinned.
class HostPin {
 public:
  HostPin(int gpu, std::span<std::byte> memory, std::shared_ptr<void> mapping);
  std::byte* address_on(int gpu) const;

 private:
  struct Unregister {
    int gpu;
    std::shared_ptr<void> mapping;
    void operator()(std::byte* memory) const;
  };
  std::unique_ptr<std::byte, Unregister> memory_;
};

}  // namespace hopd::kernels
