// The baselines that the daemon is compared with, and a load that competes with it for the GPU. All
// run in the calling process. Without CUDA in the build, each function throws.
#pragma once

#include <hopd/graph.h>

#include <cstdint>
#include <functional>
#include <span>

#include "tools/bench/standard_job.h"

namespace hopd::bench {

// Draws batch number n of a job, waits for it, and returns its edge count.
using Baseline = std::function<std::int64_t(std::uint64_t n)>;

// The "classic" design of today's samplers: its own int64 copy of the graph, a block that reads
// each target's whole column into a reservoir, a hash table, and two waits for a size in each hop.
// With `pinned`, it reads the sources from host memory.
Baseline make_classic(int gpu, const Csc& graph, std::span<const std::int64_t> seeds,
                      const JobShape& shape, bool pinned = false);

// No sampler can do less: one read of the graph an edge, and the output written. Each call does
// kFloorBatches batches' worth, so that the launch does not count.
inline constexpr std::int64_t kFloorBatches = 64;
Baseline make_floor(int gpu, const Csc& graph, std::int64_t nodes, std::int64_t edges);

// Bytes a second, read and written together, when the GPU copies within its own memory.
double copy_bandwidth(int gpu);

// One step of a stand-in for a trainer: a hundred kernels that fill the GPU, then a wait.
std::function<void()> make_busy_step(int gpu);

}  // namespace hopd::bench
