#pragma once

#include "daemon/load/csc_builder.h"

namespace hopd::daemon {

// Fills a whole relation, where column i is node i's. Edges in random order would miss the cache
// several times each on the way to their columns. So they first go, as they come, to the stretch of
// the arrays that their block of columns will take, and each block is then sorted within the cache.
class BlockFiller {
 public:
  // The offsets must be written. `spare` only lends its memory.
  BlockFiller(CscArrays arrays, std::vector<std::uint64_t> spare);

  void append(const EdgePiece& piece);

  // Throws hopd::Error unless each column was given just its edges.
  void finish();

 private:
  bool is_staged(std::size_t block) const {
    return starts_[block + 1] - starts_[block] <= most_staged_;
  }

  CscArrays arrays_;
  int block_bits_;             // A block has 2^block_bits_ columns.
  std::uint64_t most_staged_;  // Sorting copies a block, so a larger one goes straight to columns.
  std::vector<std::uint64_t> starts_;
  ColumnFiller blocks_;
  ColumnFiller columns_;
};

}  // namespace hopd::daemon
