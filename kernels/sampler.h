#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

#include "kernels/plan/job.h"

namespace hopd::kernels {

inline constexpr std::size_t kMaxBurstJobs = 64;

using Result = std::span<std::int64_t>;

// Carries out operations on one device, for a whole burst of jobs at once. One thread drives a
// sampler. A call that finds no memory for its scratch throws std::bad_alloc, after which the next
// burst may begin.
class Sampler {
 public:
  Sampler() = default;
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;
  virtual ~Sampler() = default;

  // Takes 1 to kMaxBurstJobs jobs, and enters their seeds. The jobs must live until the burst's
  // last `emit` returns.
  virtual void begin(std::span<const Job* const> jobs) = 0;

  // Runs the Walk of each job that has one. A GPU waits here only if a walk is open-ended.
  virtual void walk() = 0;

  // Picks edges for each job's steps of this hop.
  virtual void expand(std::size_t hop) = 0;

  // Numbers the sources of those edges by first occurrence.
  virtual void merge(std::size_t hop) = 0;

  // Fetches the attribute rows that are not in the device's own memory: from pinned memory, from
  // files, or from other ranks. It may throw UnreadableRows, after which the next burst may begin.
  virtual void gather() {}

  // Writes job i to results[i] as result_layout.h says, if it fits there, and then waits. Rows are
  // gathered and aggregated as they are written. It may be called again with more room. Results
  // are never read.
  virtual std::vector<Outcome> emit(std::span<const Result> results) = 0;

  // Lets the device start on the next `emit`, which must be given the same results.
  virtual void emit_ahead(std::span<const Result> /*results*/) {}

  // Whether the `emit` that follows `emit_ahead` would still have to wait for the device, or for
  // other ranks.
  virtual bool is_busy() { return false; }

  // Follows every burst, however it ended. No `emit` comes after it.
  virtual void end() {}

  // Frees the scratch that past bursts left, which is otherwise kept for the next.
  virtual void trim() = 0;

  // As `trim`, after a burst has found no memory. Caches then also stay empty for a while.
  virtual void give_way() { trim(); }
};

// The one loop over a burst's operations. Jobs advance together, so that one kernel serves the same
// hop of all of them. Only `emit` remains afterwards.
inline void run_operations(Sampler& sampler, std::span<const Job* const> jobs) {
  sampler.begin(jobs);
  if (std::ranges::any_of(jobs, &Job::find<Walk>)) sampler.walk();
  for (std::size_t hop = 0; std::ranges::any_of(jobs, [&](auto* job) { return hop < job->hops(); });
       ++hop) {
    sampler.expand(hop);
    sampler.merge(hop);
  }
  if (std::ranges::any_of(jobs, &Job::find<Gather>)) sampler.gather();
}

}  // namespace hopd::kernels
