// An array with a row for each node or each input edge, whose rows a sample gathers.
#pragma once

#include <cstddef>

#include "kernels/rules/arrangement.h"
#include "kernels/rules/features.h"
#include "kernels/rules/part.h"

namespace hopd::kernels {

// These limits keep a result's size within 64 bits, even with kMaxJobSize rows of each attribute.
inline constexpr std::uint32_t kMaxRowBytes = 1 << 24;
inline constexpr std::uint32_t kMaxAttributes = 255;

// Copies of some of an attribute's rows, in the order of their ids.
struct RowCopies {
  const HeldWord* index;  // Null if there are none.
  const std::byte* rows;
  Position count;  // Any further rows that `index` marks had no room.

  // Null if the row has no copy here.
  HOPD_HOST_DEVICE const std::byte* find(std::uint64_t id, std::uint32_t row_bytes) const {
    const std::uint32_t place = index != nullptr ? place_among(index, id) : kNone;
    return place < count ? rows + std::uint64_t{place} * row_bytes : nullptr;
  }
};

inline constexpr std::uint64_t kNoRow = ~std::uint64_t{0};

// One word of a bitmap over rows, with the count of marked rows before it.
struct KeptWord {
  std::uint64_t bits;
  std::uint64_t kept_before;
};

// Edge ids are never reused, so compaction leaves out the rows of removed edges. The base array
// then has a row of zeroes, and after it the rows that are kept.
struct KeptRows {
  const KeptWord* index;  // Null if the array has every row.
  std::uint64_t first;    // The row of the index's first bit.

  HOPD_HOST_DEVICE std::uint64_t place_of(std::uint64_t row) const {
    if (index == nullptr) return row;
    if (row < first) return 0;
    const KeptWord word = index[(row - first) / 64];
    const std::uint64_t bit = std::uint64_t{1} << ((row - first) % 64);
    if ((word.bits & bit) == 0) return 0;
    const std::uint64_t lower = word.bits & (bit - 1);
    return 1 + word.kept_before + count_bits(static_cast<std::uint32_t>(lower)) +
           count_bits(static_cast<std::uint32_t>(lower >> 32));
  }
};

// The rows that updates have set or added since the base array was built.
struct RowOverlay {
  History set;             // By row. A change is a Link in one cell, and then the row.
  const std::byte* added;  // Null if no row has been added.
  std::uint64_t first_added;

  // Null if the row is the base array's.
  HOPD_HOST_DEVICE const std::byte* find(std::uint64_t row, std::uint32_t row_bytes) const {
    if (const std::uint32_t cell = set.find(row); cell != 0) return &set.at<std::byte>(cell + 1);
    return added != nullptr && row >= first_added ? added + (row - first_added) * row_bytes
                                                  : nullptr;
  }
};

struct RowSource;

// Borrows its arrays of rows, which are 16-byte aligned. A part has only some rows: see fetch.h.
struct AttributeView {
  const std::byte* rows;    // Null if they are on disk.
  RowCopies hot;            // The most used rows, in quicker memory.
  const RowSource* source;  // For the host to read. Null if the device has all the rows.
  const RowCopies* staged;  // With a `source`, a sampler sets this to the rows of its burst.
  KeptRows kept;
  RowOverlay overlay;
  std::uint32_t row_bytes;  // In a result.
  std::uint32_t stored_bytes;
  std::uint32_t columns;
  Scalar given;
  Scalar stored;
  IdList list;
  std::uint16_t index;        // Its place among the graph's attributes, by which ranks name it.
  std::uint16_t list_number;  // The place of `list` in Job::lists.

  HOPD_HOST_DEVICE bool is_narrow() const { return stored != given; }

  // The row's place in the base array, which `hot` and `staged` go by. kNoRow if it lies in the
  // overlay.
  HOPD_HOST_DEVICE std::uint64_t base_place(std::uint64_t id) const {
    return overlay.find(id, stored_bytes) == nullptr ? kept.place_of(id) : kNoRow;
  }

  // The row as it is stored.
  HOPD_HOST_DEVICE const std::byte* row(std::uint64_t id) const {
    const std::byte* copy = overlay.find(id, stored_bytes);
    if (copy != nullptr) return copy;
    const std::uint64_t place = kept.place_of(id);
    copy = hot.find(place, stored_bytes);
    if (copy == nullptr && staged != nullptr) copy = staged->find(place, stored_bytes);
    return copy != nullptr ? copy : rows + place * stored_bytes;
  }
};

}  // namespace hopd::kernels
