#include "daemon/cluster/intake.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "daemon/catalog/columns.h"
#include "daemon/catalog/part.h"

namespace hopd::daemon {

Intake::Placing::Placing(const shm::GraphImage& image)
    : part(part_index_of(image)),
      num_nodes(image.directory().node_types.at(0).num_nodes),
      columns(csc_of(image), {}) {}

void Intake::write(std::uint64_t offset, std::span<const std::byte> bytes) {
  const std::span image = memory_.segment.bytes();
  require_as_planned(offset <= image.size() && bytes.size() <= image.size() - offset);
  std::ranges::copy(bytes, image.subspan(offset).begin());
}

void Intake::place(std::span<const std::byte> edges) {
  if (!placing_) placing_ = std::make_unique<Placing>(shm::GraphImage(memory_.segment.bytes()));
  ColumnFiller& columns = placing_->columns;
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
    require_as_planned(edge.target < placing_->num_nodes && std::isfinite(weight) && weight >= 0);
    columns.append(edge, placing_->part.row_of(edge.target));
  }
}

ImageMemory Intake::finish() && {
  const shm::GraphImage image(memory_.segment.bytes());
  if (const auto& part = image.directory().part) {
    require_as_planned(placing_ ? placing_->columns.is_full() : part->edges == 0);
    settle_columns(csc_of(image));
  }
  image.finish();
  verify_graph(image);
  return std::move(memory_);
}

}  // namespace hopd::daemon
