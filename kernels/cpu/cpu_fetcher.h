#pragma once

#include "kernels/cpu/cpu_sampler.h"
#include "kernels/fetcher.h"

namespace hopd::kernels {

class CpuFetcher final : public Fetcher {
 public:
  explicit CpuFetcher(CpuSampler& sampler) : sampler_(sampler) {}

  void route() override;
  std::span<const Position> demands(std::size_t list) const override {
    return lists_[list].demands;
  }
  void pack(std::span<const RowParcel> parcels) override;
  void plan_lookups(std::span<const RowOrder> orders) override;
  void look_up() override;
  void check() override;

  void trim() { lists_.clear(); }

 private:
  struct List {
    Position size = 0;  // 0 if the job gathers no table of this kind.
    std::vector<Position> demands;
    std::vector<Position> places;
    std::vector<RowParcel> parcels;
  };

  // Some rows of one order: what a thread takes at a time.
  struct Tile {
    const RowOrder* order;
    Rows rows;
  };

  template <class Step>
  void for_each_list(Step step);

  CpuSampler& sampler_;
  std::vector<List> lists_;
  std::vector<RowOrder> orders_;
  std::vector<Tile> tiles_;
};

}  // namespace hopd::kernels
