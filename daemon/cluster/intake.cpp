#include "daemon/cluster/intake.h"

#include <algorithm>
#include <cstring>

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
  struct {
    kernels::NodeId source;
    kernels::NodeId target;
    kernels::EdgeOffset id;
  } edge{};
  const std::size_t width = sizeof edge - (placing_->columns.stores_ids() ? 0 : sizeof edge.id);
  require_as_planned(edges.size() % width == 0);
  for (std::size_t at = 0; at < edges.size(); at += width) {
    std::memcpy(&edge, edges.data() + at, width);
    require_as_planned(edge.target < placing_->num_nodes);
    placing_->columns.append(edge.source, placing_->part.row_of(edge.target), edge.id);
  }
}

ImageMemory Intake::finish() && {
  const shm::GraphImage image(memory_.segment.bytes());
  if (const auto& part = image.directory().part) {
    require_as_planned(placing_ ? placing_->columns.is_full() : part->edges == 0);
  }
  image.finish();
  verify_graph(image);
  return std::move(memory_);
}

}  // namespace hopd::daemon
