#pragma once

#include "kernels/cpu/thread_pool.h"
#include "kernels/cpu/workspace.h"
#include "kernels/sampler.h"

namespace hopd::kernels {

// The number of threads changes the speed, never the result.
class CpuSampler final : public Sampler {
 public:
  explicit CpuSampler(std::size_t threads) : pool_(threads) {}

  void begin(std::span<const Job* const> jobs) override;
  void expand(std::size_t hop) override;
  void merge(std::size_t hop) override;
  std::vector<Outcome> emit(std::span<const Result> results) override;
  void trim() override;

  // For the router.
  ThreadPool& pool() { return pool_; }
  std::span<Workspace> burst() const { return burst_; }

 private:
  ThreadPool pool_;
  std::vector<Workspace> workspaces_;
  std::vector<Column> columns_;  // For each row of the hop.
  std::span<Workspace> burst_;
};

}  // namespace hopd::kernels
