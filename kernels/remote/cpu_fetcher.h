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
  void pack(std::span<const RowBuffer> buffers) override;
  void plan_lookups(std::span<const LookupWork> all_work) override;
  void look_up() override;
  void check() override;

  void trim() { lists_.clear(); }

 private:
  struct List {
    Workspace* work = nullptr;
    std::size_t number = 0;  // The list's place in Job::lists.
    std::vector<Position> demands;
    std::vector<Position> places;
    std::vector<RowBuffer> buffers;
  };

  // Some rows of one LookupWork: what a thread takes at a time.
  struct Tile {
    const LookupWork* work;
    Range rows;
  };

  template <class Visit>
  void for_each_id(const List& list, Visit visit) const;

  CpuSampler& sampler_;
  std::vector<List> lists_;
  std::size_t num_lists_ = 0;  // How many of `lists_` this burst uses.
  std::vector<LookupWork> work_;
  std::vector<Tile> tiles_;
};

}  // namespace hopd::kernels
