#include "daemon/placement/base_graph.h"

#include <spdlog/spdlog.h>

#include "daemon/graph/views.h"
#include "kernels/rules/random.h"
#include "libclient/protocol/text.h"

namespace hopd::daemon {
namespace {

// Draws nodes of `type` as the sources of random edges, so hubs come up more often.
std::vector<kernels::NodeId> reached_nodes(const kernels::GraphView& graph, std::uint32_t type,
                                           const GraphArrays& arrays) {
  constexpr std::uint64_t kProbes = 4096;
  std::vector<std::span<const kernels::NodeId>> lists;
  for (std::uint32_t i = 0; i < graph.relations.size(); ++i) {
    if (graph.relations[i].source_type != type) continue;
    if (const std::span held = csc_of(arrays, i).sources; !held.empty()) lists.emplace_back(held);
  }
  std::vector<kernels::NodeId> nodes;
  for (std::uint64_t probe = 0; probe < kProbes && !lists.empty(); ++probe) {
    const std::span sources = lists[probe % lists.size()];
    nodes.push_back(sources[kernels::random_bits(0, probe) % sources.size()]);
  }
  return nodes;
}

void measure_times(const CscArrays& csc, RelationShape& shape) {
  for (std::size_t end = 1; end < csc.offsets.size() && !csc.times.empty(); ++end) {
    if (csc.offsets[end - 1] == csc.offsets[end]) continue;
    shape.earliest = std::min(shape.earliest, csc.times[csc.offsets[end - 1]]);
    shape.latest = std::max(shape.latest, csc.times[csc.offsets[end] - 1]);
  }
}

// Reads a few thousand sources for each node type. `graph` views `arrays`.
GraphShape measure_shape(const GraphArrays& arrays, const kernels::GraphView& graph) {
  const std::vector<RelationEntry>& stored = arrays.manifest().relations;
  GraphShape shape(stored.size());
  for (std::uint32_t type = 0; type < graph.types.size(); ++type) {
    const std::vector<kernels::NodeId> reached = reached_nodes(graph, type, arrays);
    for (std::uint32_t i = 0; i < stored.size(); ++i) {
      const kernels::RelationView& relation = graph.relations[i];
      if (relation.target_type != type || stored[i].num_edges == 0) continue;
      const double mean = static_cast<double>(stored[i].num_edges) / relation.csc.num_nodes;
      double degrees = 0;
      for (const kernels::NodeId node : reached) {
        degrees += graph.is_part ? relation.part.degree(node) : relation.csc.column(node).degree;
      }
      shape[i] = {stored[i].num_edges, mean,
                  reached.empty() ? mean : degrees / static_cast<double>(reached.size())};
      measure_times(csc_of(arrays, i), shape[i]);
    }
  }
  return shape;
}

}  // namespace

BaseGraph::BaseGraph(std::string name, GraphArrays arrays, Placer& placer, const BaseGraph* earlier)
    : name_(std::move(name)),
      arrays_(std::move(arrays)),
      host_view_(view_of(arrays_)),
      shape_(measure_shape(arrays_, host_view_)),
      schema_(manifest().schema()),
      id_maps_(manifest().node_types.size()),
      uses_(manifest().arrays.size()),
      on_devices_(is_part() ? 1 : placer.hardware().devices.size()),
      sorted_hubs_(host_view_, placer.hardware()) {
  for (std::uint32_t type = 0; type < id_maps_.size(); ++type) {
    if (manifest().find(protocol::kIdOffsets, Domain::node, type) != nullptr)
      id_maps_[type] = std::make_unique<IdMap>(arrays_, type);
  }
  if (earlier != nullptr) inherit_use(*earlier);
  on_host_ = place_on_host(*this);
  for (std::size_t device = 0; device < on_devices_.size(); ++device) {
    const PlacementPtr& placed = on_devices_[device].placement = placer.place(*this, device);
    if (placed->pinned_bytes == 0) continue;
    spdlog::warn("graph '{}' has no room for {} on {}, and reads it from pinned host memory", name_,
                 protocol::byte_size(placed->pinned_bytes),
                 placer.hardware().devices[device]->description().name);
  }
  for (DiskArray* each : arrays_.on_disk()) each->fit_cache();
}

void BaseGraph::inherit_use(const BaseGraph& earlier) {
  for (std::uint32_t type = 0; type < id_maps_.size(); ++type) {
    if (id_maps_[type] && earlier.id_map(type)->has_index()) id_maps_[type]->build_index();
  }
  const std::lock_guard lock(earlier.heat_mutex_);
  for (const ArrayEntry& entry : manifest().arrays) {
    const ArrayEntry* const before = earlier.manifest().find(entry.name, entry.domain, entry.owner);
    if (before == nullptr || !entry.is_attribute()) continue;
    const AttributeUse& theirs = earlier.use_of(earlier.manifest().index_of(*before));
    AttributeUse& own = use_of(manifest().index_of(entry));
    using Counts = kernels::RowCounts;
    for (const auto count :
         {&Counts::reads, &Counts::gpu_hits, &Counts::host_rows, &Counts::disk_rows})
      own.counts.*count = (theirs.counts.*count).load();
    own.heat = theirs.heat;
    if (!own.heat.empty()) own.heat.resize(manifest().stored_rows(entry));
  }
}

PlacementPtr BaseGraph::placement(std::size_t device) const {
  if (device == kOnHost) return on_host_;
  const std::lock_guard lock(mutex_);
  return on_devices_[device].placement;
}

PlacementPtr BaseGraph::exchange_placement(std::size_t device, PlacementPtr placement) const {
  const std::lock_guard lock(mutex_);
  return std::exchange(on_devices_[device].placement, std::move(placement));
}

}  // namespace hopd::daemon
