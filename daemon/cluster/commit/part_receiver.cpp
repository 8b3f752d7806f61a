#include "daemon/cluster/commit/part_receiver.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "daemon/graph/views.h"
#include "daemon/load/columns.h"

namespace hopd::daemon {

PartReceiver::Placing::Placing(const shm::GraphImage& image) : graph(view_of(image)) {
  require_as_planned(graph.is_part);
  for (std::uint32_t i = 0; i < graph.relations.size(); ++i) {
    columns.emplace_back(csc_of(image, i), std::vector<std::uint64_t>());
  }
}

void PartReceiver::write(std::uint64_t offset, std::span<const std::byte> bytes) {
  const std::span image = memory_.segment.bytes();
  require_as_planned(offset <= image.size() && bytes.size() <= image.size() - offset);
  std::ranges::copy(bytes, image.subspan(offset).begin());
}

void PartReceiver::place(std::uint32_t relation, std::span<const std::byte> edges) {
  if (!placing_) placing_ = std::make_unique<Placing>(shm::GraphImage(memory_.segment.bytes()));
  require_as_planned(relation < placing_->columns.size());
  ColumnFiller& columns = placing_->columns[relation];
  const kernels::RelationView view = placing_->graph.relations[relation];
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

ImageMemory PartReceiver::finish() && {
  const shm::GraphImage image(memory_.segment.bytes());
  const shm::Directory& directory = image.directory();
  for (std::uint32_t i = 0; i < directory.relations.size() && directory.part; ++i) {
    require_as_planned(placing_ ? placing_->columns.at(i).is_full()
                                : directory.relations[i].held_edges == 0);
    settle_columns(csc_of(image, i));
  }
  image.finish();
  verify_graph(image);
  return std::move(memory_);
}

}  // namespace hopd::daemon
