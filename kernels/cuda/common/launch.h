// The kernels of a burst, in the order they run. Each call only queues work on `stream`.
#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <span>

#include "kernels/cuda/common/tasks.h"
#include "kernels/sampler.h"

namespace hopd::kernels {

// One launch of `expand`, for several tasks. The spans in this file point into GPU memory.
template <class Task>
struct ExpandLaunch {
  std::span<const Task> tasks;
  std::uint32_t tiles = 1;
  bool scores = false;               // Whether a target may be picked by its scores.
  bool plain = true;                 // Whether `as_plain` holds for every task.
  bool has_overlay = false;          // Whether any task's relation has been updated.
  Scope widest_scope = Scope::tile;  // The widest scope that any target may need.
};

// Every job's steps of one hop.
struct HopLaunch {
  ExpandLaunch<StepTask> expand;
  std::uint32_t pick_tiles = 1;
  std::uint32_t jobs = 0;           // How many jobs have a step in this hop.
  std::span<const FindTask> finds;  // One for each such job, unless it keeps repeats.
  std::uint32_t find_blocks = 1;
};

// The routing of every job's steps of one hop, on a partitioned graph.
struct RouteLaunch {
  std::span<const RouteTask> tasks;
  std::uint32_t target_tiles = 1;
  Position most_edges = 0;
};

struct FetchLaunch {
  std::span<const FetchTask> tasks;
  std::uint64_t most_ids = 0;
  std::span<const PoolTask> pools;
  std::uint64_t largest_table = 0;
};

struct JobsLaunch {
  std::span<const JobIo> tasks;
  bool typed = false;  // Whether any job's graph has several types or relations.
  std::uint64_t most_seeds = 0;
  std::uint64_t most_elements = 0;  // The length of the longest array in any result.
};

struct GatherLaunch {
  std::span<const GatherTask> tasks;
  bool widens = false;  // Whether any attribute is stored narrow.
};

struct WalkLaunch {
  std::span<const WalkTask> tasks;
  std::uint64_t most_walkers = 0;
  bool searches = false;  // Whether any walk searches columns, and so needs a warp a walker.
};

// The blocks that share the largest targets, one to a multiprocessor.
struct ResidentGrid {
  std::uint32_t blocks;
  std::uint32_t* histograms;  // kBlockThreads counters for each block.
};

using Results = std::array<Result, kMaxBurstJobs>;

// Copies the tasks from pinned memory and fills `blank` with ones. Sizes are multiples of 16.
void launch_prepare(const std::byte* pinned_tasks, std::span<std::byte> tasks,
                    std::span<std::byte> blank, cudaStream_t stream);
void launch_seeds(const JobsLaunch& jobs, cudaStream_t stream);
void launch_walks(const WalkLaunch& walks, bool resumes, cudaStream_t stream);
void launch_route(const RouteLaunch& hop, cudaStream_t stream);
void launch_pack(const RouteLaunch& hop, cudaStream_t stream);
template <class Task>
void launch_expand(const ExpandLaunch<Task>& targets, cudaStream_t stream);
template <class Task>
void launch_expand_wide(const ExpandLaunch<Task>& targets, ResidentGrid resident,
                        cudaStream_t stream);
void launch_stitch(const RouteLaunch& hop, cudaStream_t stream);
void launch_find_firsts(const HopLaunch& hop, cudaStream_t stream);
void launch_merge(const HopLaunch& hop, cudaStream_t stream);
void launch_arrange(const JobsLaunch& jobs, cudaStream_t stream);
void launch_route_ids(const FetchLaunch& lists, cudaStream_t stream);
void launch_pack_ids(const FetchLaunch& lists, cudaStream_t stream);
void launch_look_up(std::span<const LookupTask> tasks, ResidentGrid resident, cudaStream_t stream);
void launch_check_rows(const FetchLaunch& lists, cudaStream_t stream);
void launch_keep_rows(const FetchLaunch& lists, cudaStream_t stream);
void launch_emit(const JobsLaunch& jobs, const Results& results, cudaStream_t stream);

// `fetches` is null unless the graphs are partitioned.
void launch_gather(const GatherLaunch& gathers, const FetchTask* fetches, const Results& results,
                   ResidentGrid resident, cudaStream_t stream);

// A grid with `blocks` blocks along x, and one task for each y.
template <class Task>
dim3 grid_for(std::uint64_t blocks, std::span<const Task> tasks) {
  return {static_cast<unsigned>(std::max<std::uint64_t>(blocks, 1)),
          static_cast<unsigned>(tasks.size())};
}

}  // namespace hopd::kernels
