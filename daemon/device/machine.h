// What this machine, and the cgroup that the daemon runs in, allow it.
#pragma once

#include <cstddef>

namespace hopd::daemon {

// Counts cores within the CPU quota too, since threads beyond it would all be throttled together.
std::size_t usable_cores();

// Whether there is an NVIDIA card that CUDA_VISIBLE_DEVICES does not hide. It needs no driver.
bool has_visible_gpu();

// Whether systemd runs the daemon, and would start it again.
bool is_a_service();

// Each client costs descriptors, and a service starts with a soft limit of 1,024.
void raise_soft_limits();

}  // namespace hopd::daemon
