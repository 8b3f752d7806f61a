#pragma once

#include <span>
#include <vector>

#include "kernels/rules/fetch.h"

namespace hopd::kernels {

// Attribute rows to look up in this rank's part, for a job on another rank.
struct LookupWork {
  RowLocator book;
  std::vector<AttributeView> attributes;
  RowBuffer buffer;  // Its ids are not trusted.
};

// Fetches attribute rows from other ranks, between a burst's last `merge` and `emit`. Rows that
// this rank holds are not moved. The caller exchanges buffers between `pack` and `look_up`, and
// back before `check`; `emit` then reads them. Lists are numbered from 0, job after job.
class Fetcher {
 public:
  Fetcher() = default;
  Fetcher(const Fetcher&) = delete;
  Fetcher& operator=(const Fetcher&) = delete;
  virtual ~Fetcher() = default;

  // Deals the ids to the ranks that hold their rows.
  virtual void route() = 0;

  // How many rows a list needs of each rank. It is valid after `route` and a wait.
  virtual std::span<const Position> demands(std::size_t list) const = 0;

  // Writes the ids, to buffers[list * ranks + rank]. A job that is given no buffers must not be
  // given the room for its result either.
  virtual void pack(std::span<const RowBuffer> buffers) = 0;

  // Plans the next `look_up`, which needs no burst of this rank's own. It may allocate.
  virtual void plan_lookups(std::span<const LookupWork> all_work) = 0;
  virtual void look_up() = 0;

  // Sets a job's Router::failed_rank if some rank left out one of its rows.
  virtual void check() = 0;
};

}  // namespace hopd::kernels
