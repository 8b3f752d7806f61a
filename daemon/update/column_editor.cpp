#include "daemon/update/column_editor.h"

#include <bit>
#include <cmath>
#include <ranges>

#include "kernels/rules/weights.h"

namespace hopd::daemon {

using kernels::ColumnOffset;

ColumnEditor::ColumnEditor(const Draft& draft, std::uint32_t relation, RoleValues& values)
    : draft_(draft),
      relation_(relation),
      values_(values),
      view_(draft.views().view.relations[relation]),
      csc_(view_.csc) {}

bool ColumnEditor::open(kernels::NodeId node) {
  const std::uint32_t place = draft_.base().is_part() ? view_.part.row_of(node) : node;
  if (place == kernels::kNone) return false;
  node_ = node;
  column_ = csc_.column(node, place);
  staying_ = column_.degree;
  rest_.clear();
  return true;
}

void ColumnEditor::prefetch(kernels::NodeId node) const {
  if (draft_.base().is_part()) return;
  const kernels::EdgeOffset begin = csc_.column(node).begin;
  __builtin_prefetch(csc_.sources + begin);
  if (csc_.edge_ids != nullptr) __builtin_prefetch(csc_.edge_ids + begin);
}

kernels::EdgeOffset ColumnEditor::id_at(ColumnOffset offset) const {
  const kernels::EdgeOffset entry = csc_.entry(column_, offset);
  return draft_.base().is_part() ? held_edge_id(csc_, view_.part, node_, entry)
                                 : csc_.edge_id(entry);
}

std::uint64_t ColumnEditor::share_at(ColumnOffset offset) const {
  const auto sum_to = [&](ColumnOffset last) { return csc_.weight_sum(csc_.entry(column_, last)); };
  return sum_to(offset) - (offset > 0 ? sum_to(offset - 1) : 0);
}

EditedEdge ColumnEditor::edge_at(ColumnOffset offset) const {
  const kernels::EdgeOffset entry = csc_.entry(column_, offset);
  kernels::OverlayEdge edge{.source = csc_.source(entry), .id = id_at(offset)};
  if (csc_.overlay.has_times) edge.time = csc_.time(entry);
  if (csc_.overlay.has_weights) {
    edge.log_weight = csc_.log_weight(entry);
    edge.weight_sum = share_at(offset);
  }
  return {edge};
}

void ColumnEditor::add(std::span<const EditedEdge> edges) {
  if (edges.empty()) return;
  // Edges mostly come in order of time, so the search starts from the end.
  while (csc_.overlay.has_times && staying_ > 0 &&
         csc_.time(csc_.entry(column_, staying_ - 1)) > edges.front().stored.time) {
    --staying_;
  }
  const auto later = std::views::iota(staying_, column_.degree) |
                     std::views::transform([this](ColumnOffset offset) { return edge_at(offset); });
  std::ranges::merge(later, edges, std::back_inserter(rest_), is_earlier);
  write(0, true);
}

void ColumnEditor::drop(std::span<const ColumnOffset> offsets) {
  if (offsets.empty()) return;
  for (const ColumnOffset offset : offsets) changes_.removed.push_back({node_, id_at(offset)});
  // The oldest edges often go first. They cost no copy, unless running sums depend on them.
  const ColumnOffset most_skipped = csc_.overlay.has_weights ? 0 : csc_.kept(column_);
  ColumnOffset from = 0;
  while (from < most_skipped && from < offsets.size() && offsets[from] == from) ++from;
  offsets = offsets.subspan(from);
  if (!offsets.empty()) staying_ = offsets.front();
  for (ColumnOffset offset = staying_; offset < column_.degree; ++offset) {
    if (!offsets.empty() && offsets.front() == offset) {
      offsets = offsets.subspan(1);
    } else {
      rest_.push_back(edge_at(offset));
    }
  }
  write(from, false);
}

void ColumnEditor::revise(const std::function<bool(EditedEdge&)>& change) {
  take_whole_column();
  ColumnOffset first_changed = column_.degree;
  for (ColumnOffset offset = column_.degree; offset-- > 0;) {
    if (change(rest_[offset])) first_changed = offset;
  }
  if (csc_.overlay.has_times) std::ranges::sort(rest_, is_earlier);
  while (staying_ < first_changed && rest_[staying_].stored.id == id_at(staying_)) ++staying_;
  rest_.erase(rest_.begin(), rest_.begin() + staying_);
  write(0, false);
}

void ColumnEditor::take_whole_column() {
  rest_.insert(rest_.begin(), staying_, {});
  for (ColumnOffset offset = 0; offset < staying_; ++offset) rest_[offset] = edge_at(offset);
  staying_ = 0;
}

// The scale is not stored, but any share with enough digits gives it away, beside its logarithm.
std::optional<int> ColumnEditor::present_scale() const {
  constexpr std::uint64_t kLeastShare = 1024;
  constexpr double kBias = 1075;
  if (column_.degree == 0 || csc_.weight_sum(csc_.entry(column_, column_.degree - 1)) == 0)
    return {};
  for (ColumnOffset offset = 0; offset < column_.degree; ++offset) {
    if (share_at(offset) < kLeastShare) continue;
    const double log =
        std::ldexp(csc_.log_weight(csc_.entry(column_, offset)), -kernels::kLogWeightBits);
    return static_cast<int>(
        std::lround(std::log2(static_cast<double>(share_at(offset))) - log + kBias));
  }
  return {};
}

// Turns the shares of `rest_` into running sums. The scale changes only when the degree passes a
// power of two, or the largest weight does. A coarser one is a shift; a finer one needs the
// weights.
void ColumnEditor::encode_weights(bool has_lost_none) {
  const std::optional<int> before = present_scale();
  std::uint64_t largest_share =
      has_lost_none ? std::uint64_t{1} << (62 - std::bit_width(column_.degree)) : 0;
  for (ColumnOffset offset = 0; offset < staying_ && !has_lost_none; ++offset)
    largest_share = std::max(largest_share, share_at(offset));
  const auto next_scale = [&] {
    double largest = 0;
    for (const EditedEdge& edge : rest_) {
      if (edge.weight == EditedEdge::kUnread)
        largest_share = std::max(largest_share, edge.stored.weight_sum);
      largest = std::max(largest, edge.weight);
    }
    if (before)
      largest = std::max(largest, std::ldexp(static_cast<double>(largest_share), -*before));
    return kernels::scale_of_sums(largest, staying_ + rest_.size());
  };
  int scale = next_scale();
  const int finer_by = before && largest_share > 0 ? scale - *before : 0;
  if (finer_by != 0) take_whole_column();
  if (finer_by > 0) {
    std::vector<std::uint64_t> ids;
    for (const EditedEdge& edge : rest_) {
      if (edge.weight == EditedEdge::kUnread) ids.push_back(edge.stored.id);
    }
    const std::vector weights = values_.weights(*weights_of(draft_.manifest(), relation_), ids);
    for (auto next = weights.begin(); EditedEdge & edge : rest_) {
      if (edge.weight == EditedEdge::kUnread) edge.weight = *next++;
    }
    largest_share = 0;
    scale = next_scale();
  }
  std::uint64_t sum = staying_ > 0 ? csc_.weight_sum(csc_.entry(column_, staying_ - 1)) : 0;
  for (auto& [edge, weight] : rest_) {
    if (weight != EditedEdge::kUnread) {
      edge.weight_sum = std::bit_cast<std::uint64_t>(weight);
      kernels::encode_weights({&edge.weight_sum, 1}, {&edge.log_weight, 1}, scale, 0);
    } else if (edge.weight_sum > 0) {
      edge.weight_sum = std::max<std::uint64_t>(edge.weight_sum >> std::min(-finer_by, 63), 1);
    }
    edge.weight_sum = sum += edge.weight_sum;
  }
}

void ColumnEditor::write(ColumnOffset from, bool has_lost_none) {
  if (csc_.overlay.has_weights) encode_weights(has_lost_none);
  stored_.resize(rest_.size());
  std::ranges::transform(rest_, stored_.begin(), &EditedEdge::stored);
  changes_.splice(csc_, node_, column_, {from, staying_, stored_});
}

}  // namespace hopd::daemon
