#include "daemon/cluster/refill/rows_by_id.h"

#include <algorithm>

#include "daemon/graph/views.h"

namespace hopd::daemon {
namespace {

// The size of an entry, if the array has one for each stored edge. Otherwise 0.
std::uint64_t bytes_an_edge(std::string_view name) {
  if (name == protocol::kSources || name == protocol::kLogWeights) return sizeof(std::uint32_t);
  const bool is_wide =
      name == protocol::kEdgeIds || name == protocol::kWeightSums || name == protocol::kTimes;
  return is_wide ? sizeof(std::uint64_t) : 0;
}

}  // namespace

bool RowsById::suits(const ArrayEntry& entry) {
  return entry.is_attribute() || entry.name.starts_with(protocol::kKeptPrefix) ||
         entry.name == protocol::kFirstEdgeIds || bytes_an_edge(entry.name) > 0;
}

RowsById::RowsById(const GraphArrays& part, const ArrayEntry& entry)
    : bytes_(part.at(part.manifest().index_of(entry)).bytes()),
      is_index_(entry.name.starts_with(protocol::kKeptPrefix)) {
  require_sound(part.manifest().part && suits(entry), "that array has no rows");
  const kernels::GraphView view = view_of(part);
  if (entry.is_attribute() || is_index_) {
    book_ =
        view.row_locator({entry.domain == Domain::edge, static_cast<std::uint16_t>(entry.owner)});
    item_bytes_ = is_index_ ? 1 : entry.row_bytes();
    if (const ArrayEntry* const index = is_index_ ? &entry : part.manifest().kept_rows_of(entry)) {
      kept_ = {part.array<const kernels::KeptWord>(index->name, Domain::edge, entry.owner).data(),
               index->first_row};
    }
    return;
  }
  const kernels::RelationView& relation = view.relations[entry.owner];
  book_ = view.row_locator({false, static_cast<std::uint16_t>(relation.target_type)});
  item_bytes_ = bytes_an_edge(entry.name);
  offsets_ = item_bytes_ > 0 ? relation.csc.offsets : nullptr;
  if (item_bytes_ == 0) item_bytes_ = sizeof(std::uint64_t);
}

std::span<std::byte> RowsById::at(std::uint64_t id) const {
  const std::uint64_t row = book_.held_row(id);
  require_sound(row != kernels::kNoRow, "its part lacks a row that another rank asks for");
  if (is_index_) return std::span(flags_).subspan(kept_.place_of(row) != 0 ? 1 : 0, 1);
  if (offsets_ == nullptr) return bytes_.subspan(kept_.place_of(row) * item_bytes_, item_bytes_);
  return bytes_.subspan(offsets_[row] * item_bytes_,
                        (offsets_[row + 1] - offsets_[row]) * item_bytes_);
}

}  // namespace hopd::daemon
