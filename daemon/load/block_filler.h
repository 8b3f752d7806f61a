#pragma once

#include "daemon/load/csc_builder.h"

namespace hopd::daemon {

// Fills a whole relation, where column i is node i's. Edges in random order would miss the cache
// several times each on the way to their columns. So they first go, as they come, to the stretch of
// the arrays that their block of columns will take, and each block is then sorted within the cache.
class BlockFiller {
 public:
  // `arrays.offsets` must be filled in. The memory of `spare` is reused, and its values ignored.
  BlockFiller(CscArrays arrays, std::vector<std::uint64_t> spare);

  void append(const EdgePiece& piece);

  // Sorts the blocks. Throws hopd::Error unless each column got as many edges as were counted.
  void finish();

 private:
  bool is_staged(std::size_t block) const {
    return starts_[block + 1] - starts_[block] <= most_staged_;
  }

  CscArrays arrays_;
  int block_bits_;             // A block has 2^block_bits_ columns.
  std::uint64_t most_staged_;  // A block with more edges is filled directly, to spare a copy.
  std::vector<std::uint64_t> starts_;
  ColumnFiller blocks_;
  ColumnFiller columns_;
};

}  // namespace hopd::daemon
