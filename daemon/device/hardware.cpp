#include "daemon/device/hardware.h"

#include <hopd/error.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "daemon/device/parallel.h"
#include "libclient/protocol/paths.h"
#include "shm/gpu.h"
#include "shm/host_memory.h"

namespace hopd::daemon {
namespace {

// Whether there is an NVIDIA card that CUDA_VISIBLE_DEVICES does not hide. It needs no driver.
bool has_visible_gpu() {
  constexpr std::uint32_t kNvidia = 0x10de;
  constexpr std::uint32_t kDisplayClass = 3;
  if (const char* const visible = std::getenv("CUDA_VISIBLE_DEVICES"))  // NOLINT(*-mt-unsafe)
    if (*visible == '\0' || *visible == '-') return false;
  const auto number_in = [](const std::filesystem::path& file) {
    std::uint32_t number = 0;
    std::ifstream(file) >> std::hex >> number;
    return number;
  };
  std::error_code no_bus;
  return std::ranges::any_of(std::filesystem::directory_iterator("/sys/bus/pci/devices", no_bus),
                             [&](const std::filesystem::path& card) {
                               return number_in(card / "vendor") == kNvidia &&
                                      number_in(card / "class") >> 16 == kDisplayClass;
                             });
}

// Whether systemd runs the daemon, and would start it again.
bool is_a_service() { return !protocol::environment("NOTIFY_SOCKET").empty(); }

// Throws shm::GpuError.
int count_gpus() {
  const int needed = shm::least_driver_version();
  if (const int found = shm::driver_version().value_or(needed); found < needed) {
    throw shm::GpuError(
        fmt::format("the NVIDIA driver is for CUDA {}.{}, and this hopd needs {}; upgrade the "
                    "driver, or install "
                    "a hopd that was built for CUDA {}",
                    found / 1000, found % 1000 / 10, needed / 1000, found / 1000));
  }
  return shm::gpu_count();
}

void leave_out(Hardware& hardware, int gpu, const std::string& why) {
  hardware.why_no_gpu = why;
  spdlog::warn("leaving out GPU {}: {}", gpu, why);
}

void open_every_gpu(Hardware& hardware, const MemoryConfig& memory) {
  int count = 0;
  try {
    count = count_gpus();
  } catch (const shm::GpuNotReady&) {
    throw;
  } catch (const std::exception& error) {
    const bool has_card = has_visible_gpu();
    // At boot a service may come before the driver's kernel module.
    if (has_card && is_a_service() && shm::driver_version() >= shm::least_driver_version())
      throw shm::GpuNotReady(error.what());
    hardware.why_no_gpu = error.what();
    spdlog::log(has_card || shm::driver_version() ? spdlog::level::warn : spdlog::level::info,
                "no GPU to use ({}): running on the CPU", error.what());
  }
  for (int gpu = 0; gpu < count; ++gpu) {
    try {
      if (shm::admits_one_process(gpu)) {
        leave_out(hardware, gpu,
                  "it is in exclusive-process mode, so the daemon would lock trainers out; under "
                  "MPS, name it with --device");
      } else {
        hardware.devices.push_back(open_gpu(gpu, memory, hardware.pinned_graphs));
      }
    } catch (const std::exception& error) {
      leave_out(hardware, gpu, error.what());
    }
  }
}

}  // namespace

Hardware::Hardware(const Config& config)
    : host_graphs(config.memory.host_graphs.of(shm::total_host_memory())),
      pinned_graphs(config.memory.pinned_graphs.of(shm::total_host_memory())),
      host_results(config.memory.host_results.of(shm::total_host_memory())),
      overlay_limit(config.memory.overlay) {
  if (config.device.automatic) open_every_gpu(*this, config.memory);
  for (const int gpu : config.device.gpus) {
    try {
      if (const int count = count_gpus(); gpu >= count)
        throw std::runtime_error(fmt::format("the daemon sees only {} GPU(s)", count));
      devices.push_back(open_gpu(gpu, config.memory, pinned_graphs));
    } catch (const shm::GpuNotReady&) {
      throw;
    } catch (const std::exception& error) {
      throw Error(
          ErrorCode::device_unavailable,
          fmt::format("cannot use GPU {}: {}. Check nvidia-smi and CUDA_VISIBLE_DEVICES, or "
                      "run with --device cpu.",
                      gpu, error.what()));
    }
  }
  if (!devices.empty()) why_no_gpu.clear();
  std::unique_ptr<Device> cpu = open_cpu(config.threads > 0 ? config.threads : usable_cores());
  if (devices.empty()) {
    devices.push_back(std::move(cpu));
  } else if (config.small_jobs_on_cpu) {
    cpu_beside_gpus = std::move(cpu);
  }
  for (const auto& device : devices) {
    spdlog::info("sampling on {} ({})", device->description().name, device->description().model);
  }
}

}  // namespace hopd::daemon
