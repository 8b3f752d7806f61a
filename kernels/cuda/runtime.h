// Owners for what the CUDA runtime hands out, and its errors as exceptions.
#pragma once

#include <cuda_runtime_api.h>

#include <array>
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
  std::array<std::uint8_t, 16> uuid;
  std::uint64_t memory;
};

// Throws CudaError where there is no driver or no GPU.
int gpu_count();
GpuProperties gpu_properties(int gpu);

// Throws CudaError unless this build has kernels for `gpu`, and it accepts this process.
void check_gpu_usable(int gpu);

std::uint32_t multiprocessors(int gpu);

// Makes `gpu` this thread's device.
void use_gpu(int gpu);

// Freeing waits for every stream, and meanwhile holds up every thread's launches. A transfer may
// wait seconds for a stopped peer. So while one of these lives, the owners below only note what
// they would free, and its end frees it.
class TransferUnderWay {
 public:
  TransferUnderWay();
  TransferUnderWay(const TransferUnderWay&) = delete;
  TransferUnderWay& operator=(const TransferUnderWay&) = delete;
  ~TransferUnderWay();
};

// A stream that does not wait for the default one.
class Stream {
 public:
  explicit Stream(int gpu);
  cudaStream_t get() const { return stream_.get(); }
  void wait() const;
  bool is_busy() const;  // A failure is left for `wait` to report.

  // These only queue their work. Either end of a copy may be on the host or on any GPU.
  void copy(std::span<const std::byte> from, void* to) const;
  void fill(std::span<std::byte> memory, std::uint8_t value) const;

 private:
  struct Destroy {
    void operator()(cudaStream_t stream) const { cudaStreamDestroy(stream); }
  };
  std::unique_ptr<CUstream_st, Destroy> stream_;
};

class DeviceBuffer {
 public:
  DeviceBuffer() = default;
  DeviceBuffer(int gpu, std::size_t bytes);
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

// Copies `bytes` to a new buffer, and waits until they are there.
DeviceBuffer upload(int gpu, std::span<const std::byte> bytes);

// Host memory that kernels read and write at the same address.
class PinnedBuffer {
 public:
  PinnedBuffer() = default;
  explicit PinnedBuffer(std::size_t bytes);
  std::byte* data() const { return memory_.get(); }
  std::size_t size() const { return memory_ ? memory_.get_deleter().bytes : 0; }

 private:
  struct Free {
    std::size_t bytes;
    void operator()(std::byte* memory) const;
  };
  std::unique_ptr<std::byte, Free> memory_;
};

// Pins some of a writable mapping for every GPU, and keeps that mapping meanwhile.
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
