// One relation's edges: base arrays in CSC, and an overlay with the columns that have changed
// since.
#pragma once

#include "kernels/rules/history.h"

namespace hopd::kernels {

// A column, or a range of one. CscView::entry finds its edges.
struct Column {
  EdgeOffset begin;
  ColumnOffset degree;
  std::uint32_t change;  // Its ColumnChange, or 0.
};

// A changed column is a run of the base arrays, and then a tail in the overlay. So adding to a hub
// never copies it.
struct alignas(Cell) ColumnChange {
  Link link;
  ColumnOffset degree;
  EdgeOffset begin;
  ColumnOffset kept;   // The length of the run.
  std::uint32_t tail;  // The cell of the tail's first edge.
};

// The last two members are there only if the relation has weights or times.
struct OverlayEdge {
  NodeId source;
  std::uint32_t log_weight;
  EdgeOffset id;
  Time time;
  std::uint64_t weight_sum;
};

// An *entry* is an index into the base arrays, or else this bit and the cell of an OverlayEdge.
inline constexpr EdgeOffset kInOverlay = EdgeOffset{1} << 63;

struct ColumnOverlay {
  History history;  // By node.
  NodeId base_columns;
  bool is_present;
  bool has_weights;
  bool has_times;

  HOPD_HOST_DEVICE std::uint32_t cells_an_edge() const { return has_weights || has_times ? 2 : 1; }
};

// Copies, in GPU memory, of some columns of sources that are otherwise pinned in host memory.
struct HotColumns {
  const HeldWord* index;     // Marks the columns that are copied. Null if there are none.
  const EdgeOffset* shifts;  // By copied column: subtract this from an entry to index `sources`.
  const NodeId* sources;
};

// Borrowed from host or GPU memory. Kernels take it by value. Each type numbers its nodes from 0.
struct CscView {
  const EdgeOffset* offsets;
  const NodeId* sources;
  const EdgeOffset* edge_ids;  // Null when each edge's id is its place in `sources`.
  NodeId num_nodes;            // Of the targets' type.
  ColumnOffset max_degree;

  // Each is null, or parallel to `sources`. For weights see weights.h. Times rise within a column.
  const std::uint32_t* log_weights;
  const std::uint64_t* weight_sums;
  const Time* times;

  HotColumns hot;
  ColumnOverlay overlay;

  HOPD_HOST_DEVICE Column column(NodeId node) const { return column(node, node); }

  // In a part, the node's column has another place in the base arrays.
  HOPD_HOST_DEVICE Column column(NodeId node, std::uint32_t place) const {
    if (overlay.is_present) {
      if (const std::uint32_t cell = overlay.history.find(node); cell != 0)
        return {change_at(cell).begin, change_at(cell).degree, cell};
      if (place >= overlay.base_columns) return {};
    }
    const EdgeOffset begin = offsets[place];
    return {begin, static_cast<ColumnOffset>(offsets[place + EdgeOffset{1}] - begin), 0};
  }

  // How many of a whole column's edges lie in the base arrays.
  HOPD_HOST_DEVICE ColumnOffset kept(Column column) const {
    return column.change != 0 ? change_at(column.change).kept : column.degree;
  }

  HOPD_HOST_DEVICE EdgeOffset entry(Column column, ColumnOffset offset) const {
    const EdgeOffset place = column.begin + offset;
    if (!overlay.is_present || column.change == 0) return place;
    const ColumnChange& change = change_at(column.change);
    const EdgeOffset end = change.begin + change.kept;
    return place < end ? place
                       : kInOverlay | (change.tail + (place - end) * overlay.cells_an_edge());
  }

  HOPD_HOST_DEVICE bool is_in_overlay(EdgeOffset entry) const {
    return overlay.is_present && entry >= kInOverlay;
  }

  // These choose an address and then read it, which costs no branch.
  HOPD_HOST_DEVICE const NodeId& source(EdgeOffset entry) const {
    return *(is_in_overlay(entry) ? &edge_at(entry).source : sources + entry);
  }
  HOPD_HOST_DEVICE std::uint32_t log_weight(EdgeOffset entry) const {
    return *(is_in_overlay(entry) ? &edge_at(entry).log_weight : log_weights + entry);
  }
  HOPD_HOST_DEVICE std::uint64_t weight_sum(EdgeOffset entry) const {
    return *(is_in_overlay(entry) ? &edge_at(entry).weight_sum : weight_sums + entry);
  }
  HOPD_HOST_DEVICE Time time(EdgeOffset entry) const {
    return *(is_in_overlay(entry) ? &edge_at(entry).time : times + entry);
  }
  HOPD_HOST_DEVICE EdgeOffset edge_id(EdgeOffset entry) const {
    if (is_in_overlay(entry)) return edge_at(entry).id;
    return edge_ids != nullptr ? edge_ids[entry] : entry;
  }

  HOPD_HOST_DEVICE const ColumnChange& change_at(std::uint32_t cell) const {
    return overlay.history.at<ColumnChange>(cell);
  }
  HOPD_HOST_DEVICE const OverlayEdge& edge_at(EdgeOffset entry) const {
    return overlay.history.at<OverlayEdge>(entry & ~kInOverlay);
  }
};

}  // namespace hopd::kernels
