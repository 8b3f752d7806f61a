#pragma once

#include <span>
#include <vector>

#include "kernels/rules/fetch.h"

namespace hopd::kernels {

// Attribute rows to look up in this rank's part, for a job on another.
struct LookupWork {
  RowLocator book;
  std::vector<AttributeView> attributes;
  RowBuffer buffer;  // Its ids are not trusted.
};

// A Router's steps between the last `merge` and `emit`, for a burst that gathers attributes. Range
// that this rank holds stay where they are. Buffers move between `pack` and `look_up`, and back
// before `check`; `emit` then reads them. The jobs' lists count from 0, job after job.
class Fetcher {
 public:
  Fetcher() = default;
  Fetcher(const Fetcher&) = delete;
  Fetcher& operator=(const Fetcher&) = delete;
  virtual ~Fetcher() = default;

  // Deals the ids to the ranks that hold their rows.
  virtual void route() = 0;

  // After `route` and a wait: the rows that a list needs of each rank.
  virtual std::span<const Position> demands(std::size_t list) const = 0;

  // Writes the ids, to buffers[list * ranks + rank]. A job that is given no buffers must not be
  // given the room for its result either.
  virtual void pack(std::span<const RowBuffer> buffers) = 0;

  // Says what the next `look_up` does. It needs no burst. May allocate.
  virtual void plan_lookups(std::span<const LookupWork> orders) = 0;
  virtual void look_up() = 0;

  // Makes a rank that left out a row the job's Router::failed_rank.
  virtual void check() = 0;
};

}  // namespace hopd::kernels
