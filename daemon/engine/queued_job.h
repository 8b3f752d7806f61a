// A job on its way to an engine, and its result on the way back.
#pragma once

#include <hopd/error.h>

#include <chrono>
#include <functional>
#include <memory>
#include <variant>

#include "daemon/engine/capacity.h"
#include "kernels/plan/result.h"
#include "shm/arena.h"

namespace hopd::daemon {

// Whom to answer.
struct ReplyTo {
  std::uint64_t client = 0;
  std::uint64_t request = 0;
  std::uint64_t bytes = 0;  // What the request counts against its client's queue.
  std::chrono::steady_clock::time_point arrived{};
};

inline constexpr std::uint64_t kLeastStepWork = 2048;

struct QueuedJob {
  ReplyTo reply_to;
  kernels::Job job;
  std::shared_ptr<const GraphShape> shape;  // Also keeps the job's graph alive.
  std::shared_ptr<shm::Arena> arena;
  Allowance allowance;
  shm::Need need = shm::Need::now;
  bool alone = false;                                // Its last burst found no memory for scratch.
  std::function<kernels::SortedHubs()> find_hubs{};  // For a walk that searches. It may take long.

  // In edges. On a GPU a score's capacity costs about a hundredth of an edge's, and even an empty
  // job or step costs something.
  std::uint64_t work() const {
    std::uint64_t edges = std::uint64_t{job.num_seeds()} * (job.walk ? job.walk->bias() : 1) +
                          kLeastStepWork * std::max<std::size_t>(job.steps.size(), 2);
    for (const kernels::Step& step : job.steps)
      edges += step.capacity.edges + step.capacity.scores / 128;
    // Attribute rows that may cross the network keep a burst to some hundreds of megabytes.
    if (!job.attributes.empty() && job.graph->is_part)
      edges += kernels::largest_result_size(job) / 16;
    return edges;
  }
};

struct Sample {
  shm::Slot slot;
  std::uint64_t chunk_bytes = 0;
  kernels::ResultMap map;
};

// Read-ahead for which there is no room now, or a job that was cancelled.
struct Deferred {};

struct Completion {
  ReplyTo reply_to;
  std::variant<Sample, Deferred, Error> result;
};

}  // namespace hopd::daemon
