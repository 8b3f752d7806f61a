#pragma once

#include <algorithm>

#include "kernels/cpu/thread_pool.h"
#include "kernels/rules/types.h"

namespace hopd::kernels {

inline constexpr std::size_t kNodesAtATime = 1 << 14;

// Calls visit(node) for each node below `nodes`. A thread takes a run of them at a time.
template <class Visit>
void for_each_node(ThreadPool& pool, std::size_t nodes, Visit visit) {
  pool.for_each(divide_up(nodes, kNodesAtATime), [&](std::size_t piece) {
    const std::size_t end = std::min((piece + 1) * kNodesAtATime, nodes);
    for (auto node = static_cast<NodeId>(piece * kNodesAtATime); node < end; ++node) visit(node);
  });
}

}  // namespace hopd::kernels
