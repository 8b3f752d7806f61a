#include "daemon/engine/hardware.h"

#include <hopd/error.h>
#include <spdlog/spdlog.h>

#include "daemon/machine.h"

namespace hopd::daemon {
namespace {

void open_every_gpu(Hardware& hardware, const MemoryConfig& memory) {
  int count = 0;
  try {
    count = count_gpus();
  } catch (const std::exception& error) {
    hardware.why_no_gpu = error.what();
    spdlog::info("no GPU to use ({}): running on the CPU", error.what());
  }
  for (int gpu = 0; gpu < count; ++gpu) {
    try {
      hardware.devices.push_back(open_gpu(gpu, memory, hardware.pinned_graphs));
    } catch (const std::exception& error) {
      hardware.why_no_gpu = error.what();
      spdlog::warn("leaving out GPU {}: {}", gpu, error.what());
    }
  }
}

}  // namespace

Hardware::Hardware(const Config& config)
    : host_graphs(config.memory.host_graphs.of(total_host_memory())),
      pinned_graphs(config.memory.pinned_graphs.of(total_host_memory())),
      host_results(config.memory.host_results.of(total_host_memory())) {
  if (config.device.automatic) open_every_gpu(*this, config.memory);
  for (const int gpu : config.device.gpus) {
    try {
      devices.push_back(open_gpu(gpu, config.memory, pinned_graphs));
    } catch (const std::exception& error) {
      throw Error(
          ErrorCode::device_unavailable,
          fmt::format("cannot use GPU {}: {}. Check nvidia-smi and CUDA_VISIBLE_DEVICES, or "
                      "run with --device cpu.",
                      gpu, error.what()));
    }
  }
  if (!devices.empty()) why_no_gpu.clear();
  if (devices.empty()) {
    devices.push_back(open_cpu(config.threads > 0 ? config.threads : usable_cores()));
  }
  for (const auto& device : devices) {
    spdlog::info("sampling on {} ({})", device->description().name, device->description().model);
  }
}

}  // namespace hopd::daemon
