// The GPU half of device.h in a build without the CUDA Toolkit.
#include <stdexcept>

#include "daemon/engine/device.h"

namespace hopd::daemon {
namespace {

constexpr const char* kNoCuda = "this hopd was built without CUDA";

}  // namespace

int count_gpus() { throw std::runtime_error(kNoCuda); }

std::unique_ptr<Device> open_gpu(int /*gpu*/, const MemoryConfig& /*memory*/,
                                 shm::Budget& /*pinned*/) {
  throw std::runtime_error(kNoCuda);
}

}  // namespace hopd::daemon
