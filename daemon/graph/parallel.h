#pragma once

#include <algorithm>
#include <thread>

#include "kernels/cpu/thread_pool.h"

namespace hopd::daemon {

// For the long steps of loads and updates. Trainers may be running, so it takes half the cores, but
// at least two.
template <class Task>
void for_each_in_parallel(std::size_t tasks, Task task) {
  const std::size_t threads = std::max(std::thread::hardware_concurrency() / 2, 2U);
  kernels::ThreadPool(std::min(threads, tasks)).for_each(tasks, task);
}

}  // namespace hopd::daemon
