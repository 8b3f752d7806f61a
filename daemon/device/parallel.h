#pragma once

#include <cstddef>
#include <functional>

#include "kernels/cpu/for_each_node.h"

namespace hopd::daemon {

std::size_t usable_cores();

// For the long steps of loads and updates. Trainers may be running, so it is half the cores, but at
// least two.
std::size_t background_threads();

// Calls task(0) to task(count - 1) on that many threads.
void for_each_in_parallel(std::size_t count, const std::function<void(std::size_t)>& task);

template <class Visit>
void for_each_node_in_parallel(std::size_t nodes, Visit visit) {
  kernels::ThreadPool pool(nodes > kernels::kNodesAtATime ? background_threads() : 1);
  kernels::for_each_node(pool, nodes, visit);
}

}  // namespace hopd::daemon
