// An array with a row for each node or each input edge, whose rows a sample gathers.
#pragma once

#include <cstddef>

#include "kernels/rules/arrangement.h"
#include "kernels/rules/part.h"

namespace hopd::kernels {

// These limits keep a result's size within 64 bits, even with kMaxJobSize rows of each attribute.
inline constexpr std::uint32_t kMaxRowBytes = 1 << 24;
inline constexpr std::uint32_t kMaxAttributes = 255;

// Borrows its arrays of rows, which are 16-byte aligned. A part has only some rows: see fetch.h.
struct AttributeView {
  const std::byte* rows;
  const HeldWord* hot;  // Null, or the nodes whose rows are also in `hot_rows`, in quicker memory.
  const std::byte* hot_rows;
  std::uint32_t row_bytes;
  IdList list;
  std::uint16_t index;        // Its place among the graph's arrays, by which ranks name it.
  std::uint16_t list_number;  // The place of `list` in Job::lists.

  HOPD_HOST_DEVICE const std::byte* row(std::uint64_t id) const {
    const std::uint32_t place = hot != nullptr ? place_among(hot, static_cast<NodeId>(id)) : kNone;
    return place != kNone ? hot_rows + std::uint64_t{place} * row_bytes : rows + id * row_bytes;
  }
};

}  // namespace hopd::kernels
