// Where the attribute rows of a partitioned graph lie, and how they travel. A node's row is on each
// rank that has its column. Edges' rows are dealt out by id, since a rank knows nothing else of the
// edges in other ranks' columns.
#pragma once

#include "kernels/rules/attribute.h"

namespace hopd::kernels {

// Finds which rank holds the attribute rows of one IdList, and where.
struct RowLocator {
  PartIndex part;
  NodeId num_nodes;
  bool of_edges;

  // The id's row in this rank's attributes, or kNoRow. `id` may be out of range.
  HOPD_HOST_DEVICE std::uint64_t held_row(std::uint64_t id) const {
    if (of_edges)
      return id < part.edge_id_end && part.holds(part_of_edge(id)) ? part.dealt_below(id) : kNoRow;
    const std::uint32_t row = id < num_nodes ? part.row_of(static_cast<NodeId>(id)) : kNone;
    return row != kNone ? row : kNoRow;
  }

  HOPD_HOST_DEVICE std::uint32_t rank_to_ask(std::uint64_t id) const {
    if (!of_edges) return part.rank_to_ask(static_cast<NodeId>(id));
    return part.holds(part_of_edge(id)) ? part.rank : part.holder_to_ask(part_of_edge(id));
  }

  HOPD_HOST_DEVICE std::uint32_t part_of_edge(std::uint64_t id) const {
    return static_cast<std::uint32_t>(id % part.ranks);
  }
};

// The memory for the rows that one RowPool needs of one rank. All null if it needs none.
struct RowBuffer {
  std::uint64_t* ids;
  std::uint8_t* missing;  // Starts as all ones. The answering rank clears a byte for each row sent.
  std::byte* values;      // The rows, attribute after attribute. It is 16-byte aligned.
  Position rows;
};

HOPD_HOST_DEVICE constexpr std::uint64_t attribute_bytes_in_buffer(Position rows,
                                                                   std::uint32_t row_bytes) {
  return round_up<std::uint64_t>(std::uint64_t{rows} * row_bytes, 16);
}

// Where the rows of attributes[index] start. A buffer has only the attributes of one list.
HOPD_HOST_DEVICE inline std::byte* values_in(const RowBuffer& buffer,
                                             const AttributeView* attributes, std::uint32_t index) {
  std::byte* start = buffer.values;
  for (std::uint32_t i = 0; i < index; ++i) {
    if (attributes[i].list_number != attributes[index].list_number) continue;
    start += attribute_bytes_in_buffer(buffer.rows, attributes[i].stored_bytes);
  }
  return start;
}

}  // namespace hopd::kernels
