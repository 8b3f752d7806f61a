#pragma once

#include <ranges>

#include "daemon/update/role_values.h"

namespace hopd::daemon {

// An edge on its way into a column.
struct EditedEdge {
  static constexpr double kUnread = -1;

  kernels::OverlayEdge stored;  // Its `weight_sum` is the edge's own share of the sum.
  double weight = kUnread;      // If it is unread, `stored` has it in the column's present scale.
};

// Changes single columns of one relation, so that each reads as a fresh load would have built it.
// It leaves in place as much of a column as it can.
class ColumnEditor {
 public:
  ColumnEditor(const Draft& draft, std::uint32_t relation, RoleValues& values);

  // Opens the node's column. Returns false if only other ranks hold it.
  bool open(kernels::NodeId node);

  // Starts to fetch the oldest edges of a column that will soon be opened and read.
  void prefetch(kernels::NodeId node) const;

  kernels::ColumnOffset degree() const { return column_.degree; }
  kernels::NodeId source_at(kernels::ColumnOffset offset) const {
    return csc_.source(csc_.entry(column_, offset));
  }

  ColumnChanges take_changes() { return std::exchange(changes_, {}); }

  // Each of these closes the column, and adds to the changes. Those must enter the draft before the
  // column is opened again.

  // `edges` are in order of time and then of id.
  void add(std::span<const EditedEdge> edges);

  template <class IsDropped>
  void drop_sources(IsDropped is_dropped) {
    dropped_.clear();
    // With these in locals, the long loop reads nothing but the sources.
    const kernels::ColumnOffset kept = csc_.kept(column_);
    const kernels::NodeId* const run = csc_.sources + column_.begin;
    for (const auto offset : std::views::iota(kernels::ColumnOffset{0}, kept)) {
      if (is_dropped(run[offset])) [[unlikely]]
        dropped_.push_back(offset);
    }
    for (kernels::ColumnOffset offset = kept; offset < degree(); ++offset) {
      if (is_dropped(source_at(offset))) dropped_.push_back(offset);
    }
    drop(dropped_);
  }

  // `change` may set an edge's time or weight, and returns whether it did.
  void revise(const std::function<bool(EditedEdge&)>& change);

 private:
  void drop(std::span<const kernels::ColumnOffset> offsets);
  kernels::EdgeOffset id_at(kernels::ColumnOffset offset) const;
  std::uint64_t share_at(kernels::ColumnOffset offset) const;
  EditedEdge edge_at(kernels::ColumnOffset offset) const;
  std::optional<int> present_scale() const;
  void take_whole_column();
  void encode_weights(bool has_lost_none);
  void write(kernels::ColumnOffset from, bool has_lost_none);

  const Draft& draft_;
  std::uint32_t relation_;
  RoleValues& values_;
  const kernels::RelationView& view_;
  const kernels::CscView& csc_;
  kernels::NodeId node_ = 0;
  kernels::Column column_{};

  // The next column is the open one's edges before `staying_`, and then `rest_`.
  kernels::ColumnOffset staying_ = 0;
  std::vector<EditedEdge> rest_;
  std::vector<kernels::OverlayEdge> stored_;
  std::vector<kernels::ColumnOffset> dropped_;
  ColumnChanges changes_;
};

inline bool is_earlier(const EditedEdge& one, const EditedEdge& other) {
  return std::tie(one.stored.time, one.stored.id) < std::tie(other.stored.time, other.stored.id);
}

}  // namespace hopd::daemon
