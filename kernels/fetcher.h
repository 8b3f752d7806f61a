#pragma once

#include <span>
#include <vector>

#include "kernels/plan/pool_plan.h"

namespace hopd::kernels {

// Attribute rows to look up in this rank's part, for a job on another rank.
struct LookupWork {
  RowLocator book;
  std::vector<AttributeView> attributes;
  RowBuffer buffer;  // Its ids are not trusted.
};

// Fetches attribute rows from other ranks, between a burst's last `merge` and `emit`. Rows that
// this rank holds are not moved. The caller exchanges buffers between `pack` and `look_up`, and
// back before `check`; `emit` then reads them.
class Fetcher {
 public:
  Fetcher() = default;
  Fetcher(const Fetcher&) = delete;
  Fetcher& operator=(const Fetcher&) = delete;
  virtual ~Fetcher() = default;

  // Call it after Router::begin. It may allocate. The pools must last as long as the burst.
  virtual void begin(std::span<const Job* const> jobs, std::span<const PoolPlan> pools) = 0;

  // Deals each pool's distinct ids, less those in its cache, to the ranks that hold their rows.
  virtual void route() = 0;

  // How many rows a pool needs of each rank. It is valid after `route` and a wait.
  virtual std::span<const Position> demands(std::size_t pool) const = 0;

  // Writes the ids, to buffers[pool * ranks + rank]. The jobs of a pool that is given no buffers
  // must not be given the room for their results either.
  virtual void pack(std::span<const RowBuffer> buffers) = 0;

  // Plans the next `look_up`, which needs no burst of this rank's own. It may allocate.
  virtual void plan_lookups(std::span<const LookupWork> all_work) = 0;
  virtual void look_up() = 0;

  // Sets a job's Router::failed_rank if some rank left out one of its rows.
  virtual void check() = 0;

  // Offers the fetched rows to the caches. Call it once, after a wait has shown that none failed.
  virtual void keep() = 0;
};

}  // namespace hopd::kernels
