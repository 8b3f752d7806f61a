#pragma once

#include "daemon/graph/arrays.h"

namespace hopd::daemon {

// Finds what one of a part's arrays has for a node or an edge: a column, or a row. Ranks lay their
// arrays out differently, so this is how one reads from another. The arrays are borrowed.
class RowsById {
 public:
  // Whether the array has something for each node, or for each edge, that the part holds.
  static bool suits(const ArrayEntry& entry);

  // The part's index, offsets and kept rows must be in place. Throws DamagedGraph unless it suits.
  RowsById(const GraphArrays& part, const ArrayEntry& entry);

  // For an index of kept rows, that is one byte: whether the edge's row is kept. Otherwise a row
  // that is not kept is a shared row of zeroes. Throws DamagedGraph if the part lacks the id.
  std::span<std::byte> at(std::uint64_t id) const;

 private:
  kernels::RowLocator book_{};
  std::span<std::byte> bytes_;
  std::uint64_t item_bytes_ = 0;
  const std::uint64_t* offsets_ = nullptr;  // Null unless the array holds columns.
  kernels::KeptRows kept_{};
  bool is_index_ = false;
  mutable std::array<std::byte, 2> flags_{std::byte{0}, std::byte{1}};
};

}  // namespace hopd::daemon
