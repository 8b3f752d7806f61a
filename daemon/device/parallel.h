#pragma once

#include <cstddef>
#include <functional>

namespace hopd::daemon {

std::size_t usable_cores();

// Calls task(0) to task(count - 1), for the long steps of loads and updates. Trainers may be
// running, so it takes half the cores, but at least two.
void for_each_in_parallel(std::size_t count, const std::function<void(std::size_t)>& task);

}  // namespace hopd::daemon
