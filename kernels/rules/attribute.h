// An array with a row for each node or each input edge, whose rows a sample gathers.
#pragma once

#include <cstddef>

#include "kernels/rules/arrangement.h"
#include "kernels/rules/part.h"

namespace hopd::kernels {

// With kMaxJobSize rows of each, a result's size still fits in 64 bits.
inline constexpr std::uint32_t kMaxRowBytes = 1 << 24;
inline constexpr std::uint32_t kMaxAttributes = 255;

// Borrowed. Both arrays of rows start on 16 bytes. A part has only some rows: see fetch.h.
struct AttributeView {
  const std::byte* rows;
  const HeldWord* hot;  // Null, or the nodes whose rows are also in `hot_rows`, in quicker memory.
  const std::byte* hot_rows;
  std::uint32_t row_bytes;
  IdList list;
  std::uint16_t index;  // Among the graph's arrays, which is how one rank names it to another.
  std::uint16_t list_number;  // In a job: the place of `list` among its lists.

  HOPD_HOST_DEVICE const std::byte* row(std::uint64_t id) const {
    const std::uint32_t place = hot != nullptr ? place_among(hot, static_cast<NodeId>(id)) : kNone;
    return place != kNone ? hot_rows + std::uint64_t{place} * row_bytes : rows + id * row_bytes;
  }
};

}  // namespace hopd::kernels
