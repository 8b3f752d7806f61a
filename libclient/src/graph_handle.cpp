#include "libclient/src/graph_handle.h"

#include "libclient/src/attributes.h"
#include "libclient/src/errors.h"

namespace hopd::detail {

GraphInfo info_from(const wire::GraphInfoT& info) {
  GraphInfo total{.name = info.name, .version = info.version, .host_bytes = info.host_bytes};
  for (const auto& type : info.node_types) {
    total.num_nodes += static_cast<std::int64_t>(type->num_nodes);
    total.mapped_ids |= type->mapped_ids;
  }
  for (const auto& relation : info.relations) {
    total.num_edges += static_cast<std::int64_t>(relation->num_edges);
    total.max_in_degree =
        std::max(total.max_in_degree, static_cast<std::int64_t>(relation->max_in_degree));
    total.weight_attr = relation->weight_attr;
    total.time_attr = relation->time_attr;
    total.times_of_nodes = relation->times_of_nodes;
    total.times_are_dates = relation->times_are_dates;
  }
  for (const auto& placement : info.placements) {
    total.placements.push_back({placement->device, placement->gpu_bytes, placement->pinned_bytes});
  }
  total.partitioner = info.partitioner;
  const auto count = [](std::uint64_t value) { return static_cast<std::int64_t>(value); };
  for (const auto& part : info.parts) {
    total.parts.push_back({count(part->nodes), count(part->edges), count(part->cut_edges),
                           count(part->copied_nodes), count(part->copied_edges), part->host_bytes,
                           part->gpu_bytes, part->pinned_bytes, part->served});
  }
  list_arrays(info, total);
  return total;
}

std::unique_ptr<wire::GraphRefT> GraphHandle::reference() const {
  auto reference = std::make_unique<wire::GraphRefT>();
  reference->handle = number_.get();
  reference->name = info_.name;
  reference->version = info_.version;
  return reference;
}

std::shared_ptr<const SharedGraph> GraphHandle::shared() {
  {
    const std::lock_guard lock(mutex_);
    if (shared_) return shared_;
  }
  wire::FetchT fetch;
  fetch.graph = reference();
  const shm::Descriptor descriptor = connection().fetch(std::move(fetch));
  auto mapped = reporting_errors([&] {
    return std::make_shared<SharedGraph>(shm::Segment::map(descriptor, shm::Access::read_only));
  });
  const std::lock_guard lock(mutex_);
  if (!shared_) shared_ = std::move(mapped);
  return shared_;
}

}  // namespace hopd::detail
