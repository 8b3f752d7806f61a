#include "daemon/update/column_changes.h"

#include <fmt/format.h>
#include <hopd/error.h>

#include <algorithm>
#include <array>
#include <bit>

#include "daemon/version/overlay.h"
#include "libclient/protocol/array_names.h"

namespace hopd::daemon {
namespace {

using kernels::Cell;
using kernels::ColumnOffset;
using kernels::NodeId;

// A tail has room to double, and its room follows from its length.
std::uint64_t room_for(std::uint64_t length) { return length == 0 ? 0 : std::bit_ceil(length); }

template <class T>
std::array<Cell, 2> cells_of(const T& value) {
  return std::bit_cast<std::array<Cell, 2>>(value);
}

}  // namespace

void ColumnChanges::splice(const kernels::CscView& csc, NodeId node, kernels::Column column,
                           Splice next) {
  const std::uint64_t degree = next.to - next.from + next.rest.size();
  if (degree > protocol::kMaxInDegree) {
    throw Error(ErrorCode::limit_exceeded,
                fmt::format("node {} would have {} incoming edges, and hopd stores at most {}. "
                            "Leave some out.",
                            node, degree, protocol::kMaxInDegree));
  }
  const kernels::History& history = csc.overlay.history;
  const std::uint64_t width = csc.overlay.cells_an_edge();
  const std::uint32_t tail = column.change != 0 ? csc.change_at(column.change).tail : 0;
  const ColumnOffset kept = std::min(csc.kept(column), next.to);
  const std::uint64_t staying = next.to - kept;
  const std::uint64_t length = staying + next.rest.size();
  // Earlier versions never look past their own length, so a tail may grow where it lies.
  const bool grows_in_place = next.to == column.degree && length <= room_for(staying);

  const std::size_t first = cells.size();
  columns.push_back({node, column.change, column.degree, static_cast<ColumnOffset>(degree), first,
                     !grows_in_place});
  more_held_edges += static_cast<std::int64_t>(degree) - column.degree;
  cells.resize(first + kCellsAChange + (grows_in_place ? 0 : room_for(length) * width));
  const kernels::ColumnChange change{link_after(history, column.change),
                                     static_cast<ColumnOffset>(degree), column.begin + next.from,
                                     kept - next.from, tail};
  Cell* to = std::ranges::copy(cells_of(change), cells.data() + first).out;
  if (!grows_in_place) to = std::copy_n(history.cells + tail, staying * width, to);
  std::uint64_t place = tail + staying * width;
  for (const kernels::OverlayEdge& edge : next.rest) {
    const std::array values = cells_of(edge);
    for (const Cell& value : std::span(values).first(width)) {
      if (grows_in_place) {
        filled.push_back({place++, value});
      } else {
        *to++ = value;
      }
    }
    if (!csc.overlay.has_times) continue;
    earliest = std::min(earliest, edge.time);
    latest = std::max(latest, edge.time);
  }
}

void ColumnChanges::set_degree(const kernels::CscView& csc, NodeId node, ColumnOffset before,
                               ColumnOffset degree) {
  const kernels::History& history = csc.overlay.history;
  const std::uint32_t earlier = history.find(node);
  columns.push_back({node, earlier, before, degree, cells.size(), false});
  const kernels::ColumnChange change{link_after(history, earlier), degree};
  std::ranges::copy(cells_of(change), std::back_inserter(cells));
}

}  // namespace hopd::daemon
