// A libcuda.so.1 for what no one card can show. It has one GPU, which is a MIG instance, and runs
// nothing. These variables set its answers: STAND_IN_INIT, STAND_IN_VERSION and STAND_IN_MODE.
#include <algorithm>
#include <cstdio>
#include <cstdlib>

namespace {

int setting(const char* name, int otherwise) {
  const char* const value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return value != nullptr ? static_cast<int>(std::strtol(value, nullptr, 10)) : otherwise;
}

int answer(int* place, int value) {
  *place = value;
  return 0;
}

int uuid_of(char* uuid, char filling) {
  std::fill_n(uuid, 16, filling);
  return 0;
}

int unsupported(const char* name) {
  std::fprintf(stderr, "stand-in driver: %s\n", name);
  return 801;
}

}  // namespace

// The names are NVIDIA's.
// NOLINTBEGIN(readability-identifier-naming)
#pragma GCC visibility push(default)
extern "C" {

int cuInit(unsigned /*flags*/) { return setting("STAND_IN_INIT", 0); }
int cuDriverGetVersion(int* version) {
  return answer(version, setting("STAND_IN_VERSION", 99'000));
}
int cuDeviceGetCount(int* count) { return answer(count, 1); }
int cuDeviceGet(int* device, int ordinal) { return answer(device, ordinal); }
int cuDeviceGetAttribute(int* mode, int /*attribute*/, int /*device*/) {
  return answer(mode, setting("STAND_IN_MODE", 0));
}
int cuDeviceGetUuid(char* uuid, int /*device*/) { return uuid_of(uuid, 'C'); }  // The whole card's.
int cuDeviceGetUuid_v2(char* uuid, int /*device*/) { return uuid_of(uuid, 'M'); }

int cuGetErrorString(int status, const char** text) {
  *text = status == 802 ? "system not yet initialized" : "the stand-in refuses";
  return 0;
}

#define UNSUPPORTED(name) \
  int name() { return unsupported(#name); }
UNSUPPORTED(cuCtxPopCurrent_v2)
UNSUPPORTED(cuCtxPushCurrent_v2)
UNSUPPORTED(cuCtxSynchronize)
UNSUPPORTED(cuDevicePrimaryCtxRetain)
UNSUPPORTED(cuEventCreate)
UNSUPPORTED(cuEventDestroy_v2)
UNSUPPORTED(cuEventQuery)
UNSUPPORTED(cuEventRecord)
UNSUPPORTED(cuEventSynchronize)
UNSUPPORTED(cuGetProcAddress_v2)
UNSUPPORTED(cuMemAddressFree)
UNSUPPORTED(cuMemAddressReserve)
UNSUPPORTED(cuMemCreate)
UNSUPPORTED(cuMemExportToShareableHandle)
UNSUPPORTED(cuMemGetAllocationGranularity)
UNSUPPORTED(cuMemImportFromShareableHandle)
UNSUPPORTED(cuMemMap)
UNSUPPORTED(cuMemRelease)
UNSUPPORTED(cuMemSetAccess)
UNSUPPORTED(cuMemUnmap)
UNSUPPORTED(cuMemcpyDtoH_v2)
UNSUPPORTED(cuMemsetD8_v2)
UNSUPPORTED(cuStreamQuery)
UNSUPPORTED(cuStreamSynchronize)
UNSUPPORTED(cuThreadExchangeStreamCaptureMode)
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)
