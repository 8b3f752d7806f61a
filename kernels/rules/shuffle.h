// A random order of a column, any place of which can be computed alone. It is a Feistel network on
// a grid that just covers the column (Black and Rogaway, 2002).
#pragma once

#include "kernels/rules/random.h"

namespace hopd::kernels {

class Shuffle {
 public:
  // Needs degree > 0.
  HOPD_HOST_DEVICE Shuffle(RandomKey key, ColumnOffset degree) : key_(key), degree_(degree) {
    while ((std::uint64_t{1} << 2 * column_bits_) < degree) ++column_bits_;
    rows_ = ((degree - 1) >> column_bits_) + 1;
  }

  // Different places below the degree give different offsets.
  HOPD_HOST_DEVICE ColumnOffset offset_at(ColumnOffset place) const {
    // The grid's last cells lie past the column, so permute again until inside (cycle walking).
    do {
      place = moved(place);
    } while (place >= degree_);
    return place;
  }

 private:
  // Two cells that begin in one grid row stay slightly correlated, and each pair of rounds divides
  // that bias by the grid's side. A small grid therefore needs more rounds.
  HOPD_HOST_DEVICE std::uint32_t pairs_of_rounds() const { return column_bits_ < 7 ? 5 : 3; }

  HOPD_HOST_DEVICE ColumnOffset moved(ColumnOffset cell) const {
    const std::uint32_t mask = (1U << column_bits_) - 1;
    std::uint32_t row = cell >> column_bits_;
    std::uint32_t column = cell & mask;
    for (std::uint64_t pair = 0; pair < pairs_of_rounds(); ++pair) {
      row += random_below(key_, (2 * pair << 32) | column, rows_);
      row -= row >= rows_ ? rows_ : 0;
      column ^= static_cast<std::uint32_t>(random_bits(key_, ((2 * pair + 1) << 32) | row)) & mask;
    }
    return (row << column_bits_) | column;
  }

  RandomKey key_;
  ColumnOffset degree_;
  std::uint32_t column_bits_ = 0;
  std::uint32_t rows_;
};

}  // namespace hopd::kernels
