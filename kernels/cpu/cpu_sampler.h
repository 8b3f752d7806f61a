#pragma once

#include "kernels/cpu/cpu_stager.h"
#include "kernels/cpu/thread_pool.h"
#include "kernels/cpu/workspace.h"
#include "kernels/sampler.h"

namespace hopd::kernels {

// `expand` and `merge` only queue their work. At `emit` a thread takes one job through all of it,
// so that the job's scratch stays in its caches and no job waits for another. Threads without a job
// share the others' tiles. The number of threads changes the speed, never the result.
class CpuSampler final : public Sampler {
 public:
  explicit CpuSampler(std::size_t threads) : pool_(threads) {}

  void begin(std::span<const Job* const> jobs) override;
  void walk() override;
  void expand(std::size_t hop) override;
  void merge(std::size_t hop) override;
  void gather() override;
  std::vector<Outcome> emit(std::span<const Result> results) override;
  void trim() override;

  // These serve the router. `burst` reflects the queued steps only after `run_queued_steps`.
  void run_queued_steps();
  ThreadPool& pool() { return pool_; }
  std::span<Workspace> burst() const { return burst_; }

 private:
  using QueuedStep = std::function<void(Workspace&)>;

  ThreadPool pool_;
  std::vector<QueuedStep> queued_;
  std::vector<Workspace> workspaces_;
  std::span<Workspace> burst_;
  CpuStager stager_;
};

}  // namespace hopd::kernels
