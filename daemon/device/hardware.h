#pragma once

#include <memory>
#include <vector>

#include "daemon/common/config.h"
#include "daemon/device/device.h"

namespace hopd::daemon {

// The devices and the host memory that the daemon may use. It must outlive every graph and arena.
struct Hardware {
  // Throws hopd::Error if a GPU that was asked for by number cannot be used, and shm::GpuNotReady
  // if the GPUs may be usable later.
  explicit Hardware(const Config& config);

  shm::Budget host_graphs;
  shm::Budget pinned_graphs;
  shm::Budget host_results;
  std::string why_no_gpu;                        // Empty with a GPU, or if told to use the CPU.
  std::vector<std::unique_ptr<Device>> devices;  // The GPUs, or else the CPU alone.
};

}  // namespace hopd::daemon
