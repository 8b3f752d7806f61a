#pragma once

#include "kernels/cpu/cpu_sampler.h"
#include "kernels/fetcher.h"

namespace hopd::kernels {

class CpuFetcher final : public Fetcher {
 public:
  explicit CpuFetcher(CpuSampler& sampler) : sampler_(sampler) {}

  void begin(std::span<const Job* const> /*jobs*/, std::span<const PoolPlan> pools) override {
    plans_ = pools;
  }
  void route() override;
  std::span<const Position> demands(std::size_t pool) const override {
    return pools_[pool].demands;
  }
  void pack(std::span<const RowBuffer> buffers) override;
  void plan_lookups(std::span<const LookupWork> all_work) override;
  void look_up() override;
  void check() override;
  void keep() override;

  void trim() {
    pools_.clear();
    places_.clear();
  }

 private:
  struct Pool {
    RowPool view{};
    std::vector<PooledRow> table;
    std::vector<Position> demands;
    std::vector<RowBuffer> buffers;
  };

  // Some of a pool's entries, and some of a job's ids: what a thread takes at a time.
  struct EntryTile {
    std::size_t pool;
    Range entries;
  };
  struct IdTile {
    Workspace* work;
    std::size_t list;
    Range ids;
  };

  // Some rows of one LookupWork.
  struct Tile {
    const LookupWork* work;
    Range rows;
  };

  void lay_out(std::size_t pool, std::size_t& lists);
  void deal(const EntryTile& tile);
  template <class Prefetch, class Visit>
  static void for_each_remote_id(const IdTile& tile, Prefetch prefetch, Visit visit);
  template <class Visit>
  void for_each_entry(Visit visit);

  CpuSampler& sampler_;
  std::span<const PoolPlan> plans_;
  // These two keep their memory from burst to burst, and so may be longer than it needs.
  std::vector<Pool> pools_;
  std::vector<std::vector<Position>> places_;  // For each of each job's lists.
  std::vector<EntryTile> entry_tiles_;
  std::vector<IdTile> id_tiles_;
  std::vector<LookupWork> work_;
  std::vector<Tile> tiles_;
};

}  // namespace hopd::kernels
