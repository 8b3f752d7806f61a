#pragma once

#include <memory>
#include <vector>

#include "daemon/common/config.h"
#include "daemon/device/device.h"
#include "daemon/disk/disk.h"

namespace hopd::daemon {

// In place of an index into Hardware::devices: the host's own reading of a graph.
inline constexpr std::size_t kOnHost = SIZE_MAX;

// The devices and the host memory that the daemon may use. It must outlive every graph and arena.
struct Hardware {
  // Throws hopd::Error if a GPU that was asked for by number cannot be used, and shm::GpuNotReady
  // if the GPUs may be usable later.
  explicit Hardware(const Config& config);

  shm::Budget host_graphs;
  shm::Budget pinned_graphs;
  shm::Budget host_results;
  Disk disk{host_graphs};
  Amount overlay_limit;
  std::string why_no_gpu;                        // Empty with a GPU, or if told to use the CPU.
  std::vector<std::unique_ptr<Device>> devices;  // The GPUs, or else the CPU alone.
  std::unique_ptr<Device> cpu_beside_gpus;  // For small jobs, if there are GPUs and it is wanted.
};

}  // namespace hopd::daemon
