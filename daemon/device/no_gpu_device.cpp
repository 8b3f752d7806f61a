// The GPU half of device.h in a build without the CUDA Toolkit.
#include <stdexcept>

#include "daemon/device/device.h"

namespace hopd::daemon {

std::unique_ptr<Device> open_gpu(int /*gpu*/, const MemoryConfig& /*memory*/,
                                 shm::Budget& /*pinned*/) {
  throw std::runtime_error("this hopd was built without CUDA");
}

}  // namespace hopd::daemon
