// The CUDA driver's calls, fetched at run time: linking libcuda would stop a program from starting
// on a machine without it.
#pragma once

#include <cuda.h>
#include <dlfcn.h>

#include <new>
#include <string>

#include "shm/gpu.h"

namespace hopd::shm {

class CudaDriver {
  static void* open_library() {
    void* const library = dlopen("libcuda.so.1", RTLD_NOW);
    if (library == nullptr) throw GpuError("no NVIDIA driver is installed (libcuda.so.1)");
    return library;
  }

  template <class Function>
  Function* find(const char* name) const {
    void* const symbol = dlsym(library_, name);
    if (symbol == nullptr) throw GpuError(std::string("the NVIDIA driver lacks ") + name);
    return reinterpret_cast<Function*>(symbol);
  }

  CudaDriver() { check(cuInit(0), "starting CUDA"); }

  void* library_ = open_library();

 public:
  static const CudaDriver& get() {
    static const CudaDriver driver;
    return driver;
  }

  void check(CUresult status, const char* doing) const {
    if (status == CUDA_SUCCESS) return;
    if (status == CUDA_ERROR_OUT_OF_MEMORY) throw std::bad_alloc();
    const char* cause = nullptr;
    cuGetErrorString(status, &cause);
    const std::string message =
        std::string(doing) + ": " + (cause != nullptr ? cause : "unknown error");
    // This happens while the fabric manager of an NVSwitch machine starts.
    if (status == CUDA_ERROR_SYSTEM_NOT_READY) throw GpuNotReady(message);
    throw GpuError(message);
  }

// cuda.h renames some calls to their current version, so the name is quoted after expansion.
#define HOPD_QUOTE(name) #name
// NOLINTNEXTLINE(bugprone-macro-parentheses): `name` is also a member's name.
#define HOPD_CALL(name) decltype(&::name) name = find<decltype(::name)>(HOPD_QUOTE(name))
  HOPD_CALL(cuCtxPopCurrent);
  HOPD_CALL(cuCtxPushCurrent);
  HOPD_CALL(cuCtxSynchronize);
  HOPD_CALL(cuDeviceGet);
  HOPD_CALL(cuDeviceGetAttribute);
  HOPD_CALL(cuDeviceGetCount);
  HOPD_CALL(cuDeviceGetUuid_v2);  // The first version names a MIG instance's whole card.
  HOPD_CALL(cuDevicePrimaryCtxRetain);
  HOPD_CALL(cuEventCreate);
  HOPD_CALL(cuEventDestroy);
  HOPD_CALL(cuEventQuery);
  HOPD_CALL(cuEventRecord);
  HOPD_CALL(cuEventSynchronize);
  HOPD_CALL(cuGetErrorString);
  HOPD_CALL(cuInit);
  HOPD_CALL(cuMemAddressFree);
  HOPD_CALL(cuMemAddressReserve);
  HOPD_CALL(cuMemCreate);
  HOPD_CALL(cuMemExportToShareableHandle);
  HOPD_CALL(cuMemGetAllocationGranularity);
  HOPD_CALL(cuMemImportFromShareableHandle);
  HOPD_CALL(cuMemMap);
  HOPD_CALL(cuMemRelease);
  HOPD_CALL(cuMemSetAccess);
  HOPD_CALL(cuMemUnmap);
  HOPD_CALL(cuMemcpyDtoH);
  HOPD_CALL(cuMemsetD8);
  HOPD_CALL(cuStreamQuery);
  HOPD_CALL(cuStreamSynchronize);
  HOPD_CALL(cuThreadExchangeStreamCaptureMode);
#undef HOPD_CALL
#undef HOPD_QUOTE

  // Null in drivers from before CUDA 12.5.
  using RecordContextEvent = CUresult(CUcontext, CUevent);
  RecordContextEvent* record_context_event =
      reinterpret_cast<RecordContextEvent*>(dlsym(library_, "cuCtxRecordEvent"));
};

}  // namespace hopd::shm
