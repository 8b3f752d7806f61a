#pragma once

#include "kernels/cpu/thread_pool.h"
#include "kernels/cpu/workspace.h"
#include "kernels/sampler.h"

namespace hopd::kernels {

// Like a GPU's, its steps are only queued. A thread then takes one job through all of them, so that
// the job's scratch stays in its caches and no step waits for another job. Threads without a job
// share the others' tiles. Their number changes the speed, never the result.
class CpuSampler final : public Sampler {
 public:
  explicit CpuSampler(std::size_t threads) : pool_(threads) {}

  void begin(std::span<const Job* const> jobs) override;
  void walk() override;
  void expand(std::size_t hop) override;
  void merge(std::size_t hop) override;
  std::vector<Outcome> emit(std::span<const Result> results) override;
  void trim() override;

  // For the router. The burst shows the queued steps only once they have been run.
  void run_queued_steps();
  ThreadPool& pool() { return pool_; }
  std::span<Workspace> burst() const { return burst_; }

 private:
  using QueuedStep = std::function<void(Workspace&)>;

  ThreadPool pool_;
  std::vector<QueuedStep> queued_;
  std::vector<Workspace> workspaces_;
  std::span<Workspace> burst_;
};

}  // namespace hopd::kernels
