// gpu.h in a build without the CUDA Toolkit.
#include "shm/gpu.h"

namespace hopd::shm {
namespace {

[[noreturn]] void refuse() { throw GpuError("this hopd was built without CUDA"); }

}  // namespace

GpuUuid gpu_uuid(int /*gpu*/) { refuse(); }
int gpu_count() { refuse(); }
bool admits_one_process(int /*gpu*/) { refuse(); }
std::optional<int> driver_version() { return std::nullopt; }
int least_driver_version() { return 0; }
void work_beside_stream_capture() {}
void copy_from_gpu(int /*gpu*/, const void* /*from*/, std::span<std::byte> /*to*/) { refuse(); }
GpuSegment create_gpu_segment(int /*gpu*/, std::size_t /*bytes*/) { refuse(); }
GpuSegment map_gpu_segment(int /*gpu*/, const Descriptor& /*descriptor*/, std::size_t /*size*/) {
  refuse();
}
GpuFence::GpuFence(int /*gpu*/, void* /*stream*/) { refuse(); }
GpuFence GpuFence::of_all_streams(int /*gpu*/) { refuse(); }
bool GpuFence::reached() const { return !event_; }

}  // namespace hopd::shm
