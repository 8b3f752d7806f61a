// What this machine, and the cgroup that the daemon runs in, allow it.
#pragma once

#include <cstddef>
#include <cstdint>

namespace hopd::daemon {

std::uint64_t total_host_memory();

// What the kernel could hand out now without swapping or killing.
std::uint64_t available_host_memory();

std::size_t usable_cores();

// Each client costs descriptors, and a service starts with a soft limit of 1,024.
void raise_soft_limits();

}  // namespace hopd::daemon
