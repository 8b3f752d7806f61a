#include "daemon/device/parallel.h"

#include <sched.h>

#include <algorithm>

#include "shm/cgroup.h"

namespace hopd::daemon {

// Counts cores within the CPU quota too, since threads beyond it would all be throttled together.
std::size_t usable_cores() {
  cpu_set_t allowed;
  const std::size_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                                ? CPU_COUNT(&allowed)
                                : std::max(1L, sysconf(_SC_NPROCESSORS_ONLN));
  return std::clamp<std::size_t>(shm::Cgroups().cores().value_or(cores), 1, cores);
}

std::size_t background_threads() {
  static const std::size_t threads = std::max<std::size_t>(usable_cores() / 2, 2);
  return threads;
}

void for_each_in_parallel(std::size_t count, const std::function<void(std::size_t)>& task) {
  kernels::ThreadPool(std::min(background_threads(), count)).for_each(count, task);
}

}  // namespace hopd::daemon
