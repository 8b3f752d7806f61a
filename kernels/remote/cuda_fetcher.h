#pragma once

#include "kernels/cuda/cuda_sampler.h"
#include "kernels/fetcher.h"

namespace hopd::kernels {

class CudaFetcher final : public Fetcher {
 public:
  CudaFetcher(int gpu, CudaSampler& sampler)
      : gpu_(gpu), sampler_(sampler), list_memory_(gpu), lookup_memory_(gpu) {}

  // `failed_ranks` is pinned, with an entry for each job of the burst.
  void report_failures_to(std::uint32_t* failed_ranks) { failed_ranks_ = failed_ranks; }

  void begin(std::span<const Job* const> jobs, std::span<const PoolPlan> pools) override;
  void route() override;
  std::span<const Position> demands(std::size_t pool) const override {
    return {plan_.demands + pool * ranks_, ranks_};
  }
  void pack(std::span<const RowBuffer> buffers) override;
  void plan_lookups(std::span<const LookupWork> all_work) override;
  void look_up() override { launch_look_up(lookups_, sampler_.resident_grid(), queue()); }
  void check() override { launch_check_rows(plan_.lists, queue()); }
  void keep() override { launch_keep_rows(plan_.lists, queue()); }

  void trim() {
    list_memory_.free();
    lookup_memory_.free();
  }

 private:
  // The arrays go by pool, then by rank.
  struct Plan {
    FetchLaunch lists;
    std::span<Position> tally;
    RowBuffer* buffers_on_gpu = nullptr;
    Position* demands = nullptr;  // `demands` and `buffers` are in pinned host memory.
    RowBuffer* buffers = nullptr;
  };

  Plan plan_lists(std::span<const Job* const> jobs, std::span<const PoolPlan> pools,
                  Regions& memory) const;
  cudaStream_t queue() const { return sampler_.stream().get(); }

  int gpu_;
  CudaSampler& sampler_;
  BurstMemory list_memory_;
  BurstMemory lookup_memory_;
  std::uint32_t ranks_ = 0;
  std::uint32_t* failed_ranks_ = nullptr;
  Plan plan_;
  std::span<const LookupTask> lookups_;
};

}  // namespace hopd::kernels
