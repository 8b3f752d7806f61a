#include "daemon/cluster/commit/part_receiver.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "daemon/graph/verify.h"

namespace hopd::daemon {

void PartReceiver::write(std::size_t array, std::uint64_t offset,
                         std::span<const std::byte> bytes) {
  require_as_planned(array < arrays_.manifest().arrays.size());
  const std::span whole = arrays_.at(array).bytes();
  require_as_planned(offset <= whole.size() && bytes.size() <= whole.size() - offset);
  std::ranges::copy(bytes, whole.subspan(offset).begin());
}

void PartReceiver::place(std::uint32_t relation, std::span<const std::byte> edges) {
  if (columns_.empty()) graph_ = view_of(arrays_);
  require_as_planned(graph_.is_part && relation < graph_.relations.size());
  while (columns_.size() < graph_.relations.size()) {
    const auto next = static_cast<std::uint32_t>(columns_.size());
    columns_.emplace_back(csc_of(arrays_, next), std::vector<std::uint64_t>());
  }
  ColumnFiller& columns = columns_[relation];
  const kernels::RelationView view = graph_.relations[relation];
  const auto take = [&]<class T>(T& field) {
    require_as_planned(edges.size() >= sizeof field);
    std::memcpy(&field, edges.data(), sizeof field);
    edges = edges.subspan(sizeof field);
  };
  for (StoredEdge edge{}; !edges.empty();) {
    take(edge.source);
    take(edge.target);
    if (columns.stores_ids()) take(edge.id);
    if (columns.has_weights()) take(edge.weight_bits);
    if (columns.has_times()) take(edge.time);
    const auto weight = std::bit_cast<double>(edge.weight_bits);
    require_as_planned(edge.target < view.csc.num_nodes && std::isfinite(weight) && weight >= 0);
    columns.append(edge, view.part.row_of(edge.target));
  }
}

void PartReceiver::place_rows(std::size_t array, std::span<const std::byte> rows) {
  const GraphManifest& manifest = arrays_.manifest();
  require_as_planned(manifest.part && array < manifest.arrays.size());
  const ArrayEntry& entry = manifest.arrays[array];
  require_as_planned(entry.is_attribute() && entry.domain == Domain::node &&
                     entry.owner < manifest.node_types.size());
  const kernels::RowLocator book =
      view_of(arrays_).row_locator({false, static_cast<std::uint16_t>(entry.owner)});
  const std::uint64_t bytes = entry.row_bytes();
  kernels::NodeId node = 0;
  const std::size_t count = rows.size() / (sizeof node + bytes);
  for (std::size_t i = 0; i < count; ++i) {
    std::memcpy(&node, rows.data() + i * sizeof node, sizeof node);
    require_as_planned(book.held_row(node) != kernels::kNoRow);
    write(array, book.held_row(node) * bytes, rows.subspan(count * sizeof node + i * bytes, bytes));
  }
}

GraphArrays PartReceiver::finish() && {
  const GraphManifest& manifest = arrays_.manifest();
  for (std::uint32_t i = 0; i < manifest.relations.size() && manifest.part; ++i) {
    require_as_planned(columns_.empty() ? manifest.stored_edges(i) == 0 : columns_.at(i).is_full());
    settle_columns(csc_of(arrays_, i));
  }
  verify_graph(arrays_);
  arrays_.seal();
  return std::move(arrays_);
}

}  // namespace hopd::daemon
