// Reads changed columns without a second miss for their changes, and without a branch: no CPU can
// predict whether a pick lies in the overlay.
#pragma once

#include "kernels/rules/csc.h"

namespace hopd::kernels {

// Where a Column's edges pass from the base arrays to the overlay.
struct Tail {
  ColumnOffset offset;
  std::uint32_t cell;
};

inline Tail tail_of(const CscView& graph, Column column) {
  if (column.change == 0) return {column.degree, 0};
  const ColumnChange& change = graph.change_at(column.change);
  const EdgeOffset end = change.begin + change.kept;
  if (column.begin < end) return {static_cast<ColumnOffset>(end - column.begin), change.tail};
  return {0, static_cast<std::uint32_t>(graph.entry(column, 0))};
}

// Compilers turn `?:` into a branch.
inline std::uint64_t choose(bool takes_first, std::uint64_t first, std::uint64_t second) {
  return second ^ ((first ^ second) & (0 - static_cast<std::uint64_t>(takes_first)));
}

// As CscView::entry.
inline EdgeOffset entry_at(const CscView& graph, Column column, Tail tail, ColumnOffset offset) {
  const std::uint32_t cell = tail.cell + (offset - tail.offset) * graph.overlay.cells_an_edge();
  return choose(offset >= tail.offset, kInOverlay | cell, column.begin + offset);
}

// As CscView::source.
inline const NodeId* source_at(const CscView& graph, EdgeOffset entry) {
  if (!graph.overlay.is_present) return graph.sources + entry;
  const auto cells = reinterpret_cast<std::uintptr_t>(graph.overlay.history.cells);
  const auto sources = reinterpret_cast<std::uintptr_t>(graph.sources);
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<const NodeId*>(choose(entry >= kInOverlay,
                                                cells + (entry & ~kInOverlay) * sizeof(Cell),
                                                sources + entry * sizeof(NodeId)));
}

}  // namespace hopd::kernels
