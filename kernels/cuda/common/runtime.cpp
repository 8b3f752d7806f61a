#include "kernels/cuda/common/runtime.h"

#include <algorithm>
#include <functional>
#include <mutex>
#include <new>
#include <optional>
#include <utility>
#include <vector>

namespace hopd::kernels {
namespace {

struct Freeing {
  std::mutex mutex;
  int transfers = 0;
  std::vector<std::function<void()>> put_off;
};

// The state is never destroyed, since static buffers may be freed after it would be.
Freeing& freeing() {
  static Freeing& state = *new Freeing;
  return state;
}

void free_between_transfers(std::function<void()> free) {
  const std::lock_guard lock(freeing().mutex);
  freeing().transfers == 0 ? free() : freeing().put_off.push_back(std::move(free));
}

// The GPU that `use_gpu` last chose. cudaGetDevice would say 0 for none, and setting 0 opens it.
thread_local std::optional<int> thread_gpu;

// Restores the thread's own GPU afterwards, which may be another.
void run_on(int gpu, const std::function<void()>& call) {
  cudaSetDevice(gpu);
  call();
  if (thread_gpu) cudaSetDevice(*thread_gpu);
}

void free_on(int gpu, std::function<void()> free) {
  free_between_transfers([gpu, free = std::move(free)] { run_on(gpu, free); });
}

// Callers catch std::bad_alloc, whose own message would tell a user nothing.
struct OutOfMemory : std::bad_alloc {
  const char* what() const noexcept override { return "CUDA is out of memory"; }
};

}  // namespace

TransferUnderWay::TransferUnderWay() {
  const std::lock_guard lock(freeing().mutex);
  ++freeing().transfers;
}

TransferUnderWay::~TransferUnderWay() {
  const std::lock_guard lock(freeing().mutex);
  if (--freeing().transfers > 0) return;
  for (const auto& free : std::exchange(freeing().put_off, {})) free();
}

void check_cuda(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  cudaGetLastError();
  if (status == cudaErrorMemoryAllocation) throw OutOfMemory();
  throw CudaError(std::string(doing) + ": " + cudaGetErrorString(status));
}

GpuProperties gpu_properties(int gpu) {
  cudaDeviceProp found{};
  check_cuda(cudaGetDeviceProperties(&found, gpu), "reading a GPU's properties");
  return {found.name, found.totalGlobalMem};
}

std::uint32_t multiprocessors(int gpu) {
  int count = 0;
  check_cuda(cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, gpu),
             "counting multiprocessors");
  return static_cast<std::uint32_t>(count);
}

void use_gpu(int gpu) {
  check_cuda(cudaSetDevice(gpu), "selecting a GPU");
  thread_gpu = gpu;
}

Stream::Stream(int gpu, Priority priority) {
  use_gpu(gpu);
  int low = 0;
  int high = 0;
  check_cuda(cudaDeviceGetStreamPriorityRange(&low, &high), "creating a stream");
  cudaStream_t stream = nullptr;
  check_cuda(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking,
                                          priority == Priority::high ? high : low),
             "creating a stream");
  stream_ = {stream, Destroy{gpu}};
}

void Stream::Destroy::operator()(cudaStream_t stream) const {
  run_on(gpu, [stream] { cudaStreamDestroy(stream); });
}

void Stream::wait() const {
  if (thread_gpu != gpu()) use_gpu(gpu());
  check_cuda(cudaStreamSynchronize(get()), "running on the GPU");
}

bool Stream::is_busy() const { return cudaStreamQuery(get()) == cudaErrorNotReady; }

void Stream::copy(std::span<const std::byte> from, void* to) const {
  if (from.empty()) return;
  check_cuda(cudaMemcpyAsync(to, from.data(), from.size(), cudaMemcpyDefault, get()),
             "copying memory");
}

// Memory from cuMemCreate is mapped only for its own GPU, so a plain copy would fault on it.
void Stream::copy_to_gpu(int other, std::span<const std::byte> from, void* to) const {
  if (from.empty()) return;
  check_cuda(cudaMemcpyPeerAsync(to, other, from.data(), gpu(), from.size(), get()),
             "copying to another GPU");
}

void Stream::fill(std::span<std::byte> memory, std::uint8_t value) const {
  if (memory.empty()) return;
  check_cuda(cudaMemsetAsync(memory.data(), value, memory.size(), get()), "filling memory");
}

template <MemoryKind kKind>
Buffer<kKind>::Buffer(int gpu, std::size_t bytes) {
  use_gpu(gpu);
  void* memory = nullptr;
  if constexpr (kKind == MemoryKind::device) {
    check_cuda(cudaMalloc(&memory, std::max<std::size_t>(bytes, 1)), "allocating GPU memory");
  } else {
    check_cuda(cudaHostAlloc(&memory, bytes, cudaHostAllocMapped | cudaHostAllocPortable),
               "allocating pinned memory");
  }
  memory_ = {static_cast<std::byte*>(memory), Free{gpu, bytes}};
}

template <MemoryKind kKind>
void Buffer<kKind>::Free::operator()(std::byte* memory) const {
  free_on(gpu, [memory] { kKind == MemoryKind::device ? cudaFree(memory) : cudaFreeHost(memory); });
}

template class Buffer<MemoryKind::device>;
template class Buffer<MemoryKind::pinned>;

DeviceBuffer upload(int gpu, std::span<const std::byte> bytes) {
  DeviceBuffer buffer(gpu, bytes.size());
  const Stream stream(gpu);
  stream.copy(bytes, buffer.data());
  stream.wait();
  return buffer;
}

HostPin::HostPin(int gpu, std::span<std::byte> memory, std::shared_ptr<void> mapping) {
  use_gpu(gpu);
  check_cuda(cudaHostRegister(memory.data(), memory.size(),
                              cudaHostRegisterPortable | cudaHostRegisterMapped),
             "pinning host memory");
  memory_ = {memory.data(), Unregister{gpu, std::move(mapping)}};
}

std::byte* HostPin::address_on(int gpu) const {
  use_gpu(gpu);
  void* address = nullptr;
  check_cuda(cudaHostGetDevicePointer(&address, memory_.get(), 0), "mapping pinned memory");
  return static_cast<std::byte*>(address);
}

void HostPin::Unregister::operator()(std::byte* memory) const {
  free_on(gpu, [memory, kept = mapping] { cudaHostUnregister(memory); });
}

}  // namespace hopd::kernels
