// Which GPU each call goes to, on a machine with several. The linker puts the functions below in
// place of the CUDA runtime's.
#include <dlfcn.h>
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <array>
#include <filesystem>
#include <thread>

#include "kernels/cuda/common/runtime.h"
#include "shm/gpu.h"

namespace {

std::vector<std::string> calls;
thread_local int current_gpu = 0;
std::array<std::byte, 8> any_memory;

cudaError_t note(const std::string& call) {
  calls.push_back(call);
  return cudaSuccess;
}

cudaError_t note_on_gpu(const char* call) {
  return note(fmt::format("{} on {}", call, current_gpu));
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,bugprone-reserved-identifier,cert-dcl*)
extern "C" {

// Since CUDA 12 this opens the GPU.
cudaError_t __wrap_cudaSetDevice(int gpu) {
  return note(fmt::format("open {}", current_gpu = gpu));
}
cudaError_t __wrap_cudaMalloc(void** memory, std::size_t /*bytes*/) {
  *memory = any_memory.data();
  return note_on_gpu("allocate");
}
cudaError_t __wrap_cudaHostAlloc(void** memory, std::size_t bytes, unsigned /*flags*/) {
  return __wrap_cudaMalloc(memory, bytes);
}
cudaError_t __wrap_cudaFree(void* /*memory*/) { return note_on_gpu("free"); }
cudaError_t __wrap_cudaFreeHost(void* /*memory*/) { return note_on_gpu("free"); }
cudaError_t __wrap_cudaDeviceGetStreamPriorityRange(int* /*low*/, int* /*high*/) {
  return cudaSuccess;
}
cudaError_t __wrap_cudaStreamCreateWithPriority(cudaStream_t* /*stream*/, unsigned /*flags*/,
                                                int /*priority*/) {
  return note_on_gpu("make a stream");
}
cudaError_t __wrap_cudaMemcpyPeerAsync(void* /*to*/, int to_gpu, const void* /*from*/, int from_gpu,
                                       std::size_t bytes, cudaStream_t /*stream*/) {
  return note(fmt::format("copy {} bytes from {} to {}", bytes, from_gpu, to_gpu));
}
}
// NOLINTEND(readability-identifier-naming,bugprone-reserved-identifier,cert-dcl*)

namespace hopd::kernels {
namespace {

using testing::ElementsAre;

TEST(SeveralGpus, AThreadThatOnlyFreesOpensNoOtherGpu) {
  DeviceBuffer on_gpu(1, 8);
  PinnedBuffer pinned(1, 8);
  calls.clear();
  std::jthread([&] {
    on_gpu = {};
    pinned = {};
  }).join();
  EXPECT_THAT(calls, ElementsAre("open 1", "free on 1", "open 1", "free on 1"));
}

TEST(SeveralGpus, AThreadThatFreesAnothersMemoryKeepsItsOwnGpu) {
  DeviceBuffer on_gpu(1, 8);
  use_gpu(2);
  on_gpu = {};
  EXPECT_EQ(current_gpu, 2);
}

TEST(SeveralGpus, AResultForAnotherGpuIsCopiedFromPeerToPeer) {
  Stream(1).copy_to_gpu(3, any_memory, any_memory.data());
  EXPECT_EQ(calls.back(), "copy 8 bytes from 1 to 3");
}

// Daemons and clients both ask this function.
TEST(SeveralGpus, AMigInstanceGoesByItsOwnUuid) {
  const auto build = std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
  ASSERT_NE(dlopen((build / "stand-in/libcuda.so.1").c_str(), RTLD_NOW), nullptr);
  EXPECT_THAT(shm::gpu_uuid(0), testing::Each('M'));
}

}  // namespace
}  // namespace hopd::kernels
