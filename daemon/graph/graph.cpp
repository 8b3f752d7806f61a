#include "daemon/graph/graph.h"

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

// Reads a few thousand sources for each node type. `graph` views `arrays`.
GraphShape measure_shape(const GraphArrays& arrays, const kernels::GraphView& graph) {
  const std::vector<RelationEntry>& stored = arrays.manifest().relations;
  GraphShape shape(stored.size());
  for (std::uint32_t type = 0; type < graph.types.size(); ++type) {
    const std::vector<kernels::NodeId> reached = reached_nodes(graph, type, arrays);
    for (std::size_t i = 0; i < stored.size(); ++i) {
      const kernels::RelationView& relation = graph.relations[i];
      if (relation.target_type != type || stored[i].num_edges == 0) continue;
      const double mean = static_cast<double>(stored[i].num_edges) / relation.csc.num_nodes;
      double degrees = 0;
      for (const kernels::NodeId node : reached) {
        degrees += graph.is_part ? relation.part.degree(node) : relation.csc.column(node).degree;
      }
      shape[i] = {stored[i].num_edges, mean,
                  reached.empty() ? mean : degrees / static_cast<double>(reached.size())};
    }
  }
  return shape;
}

}  // namespace

Graph::Graph(std::string name, GraphArrays arrays, Placer& placer)
    : name_(std::move(name)),
      arrays_(std::move(arrays)),
      host_view_(view_of(arrays_)),
      shape_(measure_shape(arrays_, host_view_)),
      placements_(placer.place(arrays_, host_view_)),
      sorted_hubs_(host_view_, placer.hardware()) {
  for (std::size_t device = 0; device < placements_.size(); ++device) {
    if (placements_[device].pinned_bytes == 0) continue;
    spdlog::warn("graph '{}' has no room for {} on {}, and reads it from pinned host memory", name_,
                 protocol::byte_size(placements_[device].pinned_bytes),
                 placer.hardware().devices[device]->description().name);
  }
}

}  // namespace hopd::daemon
