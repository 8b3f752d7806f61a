#pragma once

#include "kernels/cuda/burst_plan.h"
#include "kernels/cuda/rows/cuda_stager.h"
#include "kernels/sampler.h"

namespace hopd::kernels {

// The jobs' graphs must be addressable from `gpu`. Calls throw CudaError when the GPU fails.
class CudaSampler final : public Sampler {
 public:
  explicit CudaSampler(int gpu, Priority priority = Priority::high);

  void begin(std::span<const Job* const> jobs) override;
  void walk() override;
  void expand(std::size_t hop) override;
  void merge(std::size_t hop) override;
  void gather() override;
  std::vector<Outcome> emit(std::span<const Result> results) override;
  void emit_ahead(std::span<const Result> results) override;
  bool is_busy() override { return stream_.is_busy(); }
  void trim() override;

  // These serve the router and the fetcher.
  const Stream& stream() const { return stream_; }
  const BurstPlan& plan() const { return plan_; }
  ResidentGrid resident_grid() const { return {resident_blocks_, histograms_.as<std::uint32_t>()}; }
  void gather_through(const FetchTask* fetches) { fetches_ = fetches; }

 private:
  Results reachable(std::span<const Result> results);

  int gpu_;
  Stream stream_;
  std::uint32_t resident_blocks_;
  DeviceBuffer histograms_;
  BurstMemory memory_;
  CudaStager stager_;
  DeviceBuffer far_results_;
  std::vector<const Job*> jobs_;
  BurstPlan plan_;
  const FetchTask* fetches_ = nullptr;
  bool running_ = false;
  bool emitting_ = false;
};

}  // namespace hopd::kernels
