#include "daemon/device/machine.h"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "libclient/protocol/paths.h"
#include "shm/cgroup.h"

namespace hopd::daemon {

std::size_t usable_cores() {
  cpu_set_t allowed;
  const std::size_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                                ? CPU_COUNT(&allowed)
                                : std::max(1L, sysconf(_SC_NPROCESSORS_ONLN));
  return std::clamp<std::size_t>(shm::Cgroups().cores().value_or(cores), 1, cores);
}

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

bool is_a_service() { return !protocol::environment("NOTIFY_SOCKET").empty(); }

void raise_soft_limits() {
  for (const auto resource : {RLIMIT_NOFILE, RLIMIT_MEMLOCK}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) != 0) continue;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(resource, &limit);
  }
}

}  // namespace hopd::daemon
