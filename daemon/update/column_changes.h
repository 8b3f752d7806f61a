#pragma once

#include <span>
#include <vector>

#include "kernels/rules/csc.h"

namespace hopd::daemon {

// Changes to distinct columns of one relation, which Draft::enter takes over. Making them only
// reads the draft, so several threads can each make some.
struct ColumnChanges {
  static constexpr std::uint32_t kCellsAChange =
      sizeof(kernels::ColumnChange) / sizeof(kernels::Cell);

  // A column's next content: a range of its edges, and then `rest`. The range must start within the
  // column's run of the base arrays.
  struct Splice {
    kernels::ColumnOffset from;
    kernels::ColumnOffset to;
    std::span<const kernels::OverlayEdge> rest;
  };

  struct Changed {
    kernels::NodeId node;
    std::uint32_t earlier;  // The cell of its newest change so far.
    kernels::ColumnOffset degree_before;
    kernels::ColumnOffset degree;
    std::uint64_t cell;  // Its ColumnChange, in `cells`.
    bool has_new_tail;   // That follows the ColumnChange, whose `tail` is not set yet.
  };

  // A cell of a tail that grows where it lies in the history.
  struct Filled {
    std::uint64_t cell;
    kernels::Cell value;
  };

  struct Removed {
    kernels::NodeId target;
    kernels::EdgeOffset id;
  };

  void splice(const kernels::CscView& csc, kernels::NodeId node, kernels::Column column,
              Splice next);

  // For a column that only other ranks hold.
  void set_degree(const kernels::CscView& csc, kernels::NodeId node, kernels::ColumnOffset before,
                  kernels::ColumnOffset degree);

  std::vector<Changed> columns;
  std::vector<kernels::Cell> cells;  // To be appended to the history.
  std::vector<Filled> filled;
  std::vector<Removed> removed;
  std::int64_t more_held_edges = 0;
  kernels::Time earliest = INT64_MAX;
  kernels::Time latest = INT64_MIN;
};

}  // namespace hopd::daemon
