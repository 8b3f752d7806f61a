#include "shm/gpu.h"

#include <fcntl.h>

#include <atomic>
#include <bit>
#include <cstring>
#include <map>
#include <mutex>

#include "shm/cuda_driver.h"

namespace hopd::shm {
namespace {

std::atomic<bool> has_context = false;

const CudaDriver& driver() { return CudaDriver::get(); }

CUdevice device_at(int gpu) {
  CUdevice device{};
  driver().check(driver().cuDeviceGet(&device, gpu), "finding the GPU");
  return device;
}

// The context that the CUDA runtime, and so torch, uses too. It is kept until the process ends.
CUcontext primary_context(int gpu) {
  static std::mutex mutex;
  static auto& contexts = *new std::map<int, CUcontext>;  // Batches may outlive static objects.
  const std::lock_guard lock(mutex);
  CUcontext& context = contexts[gpu];
  if (context == nullptr) {
    driver().check(driver().cuDevicePrimaryCtxRetain(&context, device_at(gpu)), "opening the GPU");
    has_context = true;
  }
  return context;
}

// Leaves the caller's current context as it was.
class ContextScope {
 public:
  explicit ContextScope(CUcontext context)
      : pushed_(driver().cuCtxPushCurrent(context) == CUDA_SUCCESS) {}
  explicit ContextScope(int gpu) : ContextScope(primary_context(gpu)) {}
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  ~ContextScope() {
    CUcontext popped = nullptr;
    if (pushed_) driver().cuCtxPopCurrent(&popped);
  }

 private:
  bool pushed_;
};

// A mapping keeps the memory alive, so the handle is needed only while mapping and exporting.
struct Allocation {
  Allocation() = default;
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;
  ~Allocation() {
    if (handle != 0) driver().cuMemRelease(handle);
  }

  CUmemGenericAllocationHandle handle = 0;
};

CUmemLocation location_of(int gpu) { return {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = gpu}; }

std::shared_ptr<std::byte> map_allocation(int gpu, const Allocation& allocation, std::size_t size) {
  CUdeviceptr address = 0;
  driver().check(driver().cuMemAddressReserve(&address, size, 0, 0, 0), "reserving GPU addresses");
  const auto unmap = [context = primary_context(gpu), address, size](std::byte* /*mapping*/) {
    const ContextScope scope(context);
    driver().cuMemUnmap(address, size);
    driver().cuMemAddressFree(address, size);
  };
  std::shared_ptr<std::byte> mapping(std::bit_cast<std::byte*>(address), unmap);
  driver().check(driver().cuMemMap(address, size, 0, allocation.handle, 0), "mapping GPU memory");
  const CUmemAccessDesc access{location_of(gpu), CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  driver().check(driver().cuMemSetAccess(address, size, &access, 1), "opening GPU memory");
  return mapping;
}

}  // namespace

GpuUuid gpu_uuid(int gpu) {
  CUuuid uuid{};
  driver().check(driver().cuDeviceGetUuid_v2(&uuid, device_at(gpu)), "identifying the GPU");
  return std::bit_cast<GpuUuid>(uuid);
}

int gpu_count() {
  int count = 0;
  driver().check(driver().cuDeviceGetCount(&count), "counting GPUs");
  return count;
}

bool admits_one_process(int gpu) {
  int mode = 0;
  driver().check(
      driver().cuDeviceGetAttribute(&mode, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, device_at(gpu)),
      "reading the GPU's compute mode");
  return mode == CU_COMPUTEMODE_EXCLUSIVE_PROCESS;
}

// The driver reports its version even if cuInit fails, so this bypasses CudaDriver.
std::optional<int> driver_version() {
  void* const library = dlopen("libcuda.so.1", RTLD_NOW);
  void* const symbol = library != nullptr ? dlsym(library, "cuDriverGetVersion") : nullptr;
  int version = 0;
  if (symbol == nullptr ||
      reinterpret_cast<decltype(&cuDriverGetVersion)>(symbol)(&version) != CUDA_SUCCESS)
    return std::nullopt;
  return version;
}

// Within a major version, an older driver runs a newer toolkit's machine code.
int least_driver_version() { return CUDA_VERSION / 1000 * 1000; }

void work_beside_stream_capture() {
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  if (has_context) driver().cuThreadExchangeStreamCaptureMode(&mode);
}

void copy_from_gpu(int gpu, const void* from, std::span<std::byte> to) {
  const ContextScope scope(gpu);
  driver().check(driver().cuMemcpyDtoH(to.data(), std::bit_cast<CUdeviceptr>(from), to.size()),
                 "copying from the GPU");
}

GpuSegment create_gpu_segment(int gpu, std::size_t bytes) {
  const ContextScope scope(gpu);
  const CUmemAllocationProp properties{
      .type = CU_MEM_ALLOCATION_TYPE_PINNED,
      .requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
      .location = location_of(gpu)};
  std::size_t granule = 1;
  driver().check(driver().cuMemGetAllocationGranularity(&granule, &properties,
                                                        CU_MEM_ALLOC_GRANULARITY_MINIMUM),
                 "preparing shared GPU memory");
  GpuSegment segment{.size = (bytes + granule - 1) / granule * granule};
  Allocation allocation;
  driver().check(driver().cuMemCreate(&allocation.handle, segment.size, &properties, 0),
                 "creating shared GPU memory");
  segment.address = map_allocation(gpu, allocation, segment.size);

  // Fresh memory may still hold another client's results.
  driver().check(
      driver().cuMemsetD8(std::bit_cast<CUdeviceptr>(segment.address.get()), 0, segment.size),
      "clearing GPU memory");
  driver().check(driver().cuStreamSynchronize(nullptr), "clearing GPU memory");

  int fd = -1;
  driver().check(driver().cuMemExportToShareableHandle(&fd, allocation.handle,
                                                       CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0),
                 "exporting GPU memory");
  segment.descriptor = Descriptor(fd);
  fcntl(fd, F_SETFD, FD_CLOEXEC);
  return segment;
}

GpuSegment map_gpu_segment(int gpu, const Descriptor& descriptor, std::size_t size) {
  const ContextScope scope(gpu);
  Allocation allocation;
  driver().check(driver().cuMemImportFromShareableHandle(
                     &allocation.handle, std::bit_cast<void*>(std::intptr_t{descriptor.get()}),
                     CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR),
                 "importing GPU memory");
  return {.address = map_allocation(gpu, allocation, size), .size = size};
}

GpuFence::GpuFence(int gpu, void* stream) {
  const ContextScope scope(gpu);
  auto* const queue = static_cast<CUstream>(stream);
  // An event on an idle stream would cost the GPU a needless switch to this process.
  if (driver().cuStreamQuery(queue) != CUDA_ERROR_NOT_READY) return;
  if (!create_event() ||
      driver().cuEventRecord(static_cast<CUevent>(event_.get()), queue) != CUDA_SUCCESS) {
    driver().cuStreamSynchronize(queue);
  }
}

GpuFence GpuFence::of_all_streams(int gpu) {
  const ContextScope scope(gpu);
  GpuFence fence;
  const auto record = driver().record_context_event;
  if (record == nullptr || !fence.create_event() ||
      record(primary_context(gpu), static_cast<CUevent>(fence.event_.get())) != CUDA_SUCCESS) {
    driver().cuCtxSynchronize();
  }
  return fence;
}

bool GpuFence::create_event() {
  CUevent event = nullptr;
  if (driver().cuEventCreate(&event, CU_EVENT_DISABLE_TIMING) != CUDA_SUCCESS) return false;
  event_.reset(event, [](CUevent recorded) {
    driver().cuEventSynchronize(recorded);
    driver().cuEventDestroy(recorded);
  });
  return true;
}

bool GpuFence::reached() const {
  return !event_ ||
         driver().cuEventQuery(static_cast<CUevent>(event_.get())) != CUDA_ERROR_NOT_READY;
}

}  // namespace hopd::shm
