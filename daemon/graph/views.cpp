#include "daemon/graph/views.h"

namespace hopd::daemon {

CscArrays csc_of(const GraphArrays& arrays, std::uint32_t relation) {
  constexpr Domain kEdge = Domain::edge;
  return {arrays.array<std::uint64_t>(protocol::kOffsets, kEdge, relation),
          arrays.array<std::uint32_t>(protocol::kSources, kEdge, relation),
          arrays.array<std::uint64_t>(protocol::kEdgeIds, kEdge, relation),
          arrays.array<std::uint32_t>(protocol::kLogWeights, kEdge, relation),
          arrays.array<std::uint64_t>(protocol::kWeightSums, kEdge, relation),
          arrays.array<std::int64_t>(protocol::kTimes, kEdge, relation)};
}

kernels::GraphView view_of(const GraphArrays& arrays, const AddressOf& address_of) {
  const GraphManifest& manifest = arrays.manifest();
  Domain domain = Domain::node;
  std::uint32_t owner = 0;
  const auto point = [&]<class T>(const T*& pointer, std::string_view name) {
    const ArrayEntry* const entry = manifest.find(name, domain, owner);
    if (entry == nullptr || entry->bytes == 0) return;
    pointer = address_of ? reinterpret_cast<const T*>(address_of(*entry))
                         : arrays.array<const T>(name, domain, owner).data();
  };
  kernels::GraphView graph{.is_part = manifest.part.has_value()};
  for (const NodeTypeEntry& entry : manifest.node_types) {
    kernels::TypeView type{owner == 0 ? 0 : graph.num_nodes(),
                           static_cast<kernels::NodeId>(entry.num_nodes)};
    type.part.version = manifest.version();
    type.part.rank = manifest.part ? manifest.part->rank : 0;
    type.part.ranks = manifest.part ? manifest.part->ranks : 1;
    type.part.replicas = manifest.part ? manifest.part->replicas : 1;
    type.part.first_added = type.num_nodes;
    type.part.first_added_row = static_cast<std::uint32_t>(entry.held_nodes);
    point(type.part.held, protocol::kHeld);
    point(type.part.owners, protocol::kOwners);
    point(type.part.range_ends, protocol::kRangeEnds);
    graph.types.push_back(type);
    ++owner;
  }
  domain = Domain::edge;
  owner = 0;
  for (const RelationEntry& entry : manifest.relations) {
    const kernels::TypeView& targets = graph.types[entry.target_type];
    kernels::CscView csc{.num_nodes = targets.num_nodes,
                         .max_degree = static_cast<kernels::ColumnOffset>(entry.max_in_degree)};
    point(csc.offsets, protocol::kOffsets);
    point(csc.sources, protocol::kSources);
    point(csc.edge_ids, protocol::kEdgeIds);
    if (entry.roles.has_weights()) {
      point(csc.log_weights, protocol::kLogWeights);
      point(csc.weight_sums, protocol::kWeightSums);
    }
    if (entry.roles.has_times()) point(csc.times, protocol::kTimes);
    kernels::PartIndex part = targets.part;
    point(part.degrees, protocol::kDegrees);
    point(part.hubs, protocol::kHubs);
    point(part.first_edge_ids, protocol::kFirstEdgeIds);
    part.num_hubs = static_cast<std::uint32_t>(
        arrays.array<kernels::Hub>(protocol::kHubs, domain, owner).size());
    part.edge_id_end = entry.input_edges;
    graph.relations.push_back({csc, part, entry.source_type, entry.target_type});
    ++owner;
  }
  return graph;
}

std::vector<kernels::HeldWord> index_of_held(std::span<const kernels::NodeId> nodes,
                                             std::uint64_t num_nodes) {
  std::vector<kernels::HeldWord> index(kernels::divide_up<std::uint64_t>(num_nodes, 32));
  for (const kernels::NodeId node : nodes) index[node / 32].bits |= 1U << (node % 32);
  for (std::size_t i = 1; i < index.size(); ++i) {
    index[i].marked_before = index[i - 1].marked_before + kernels::count_bits(index[i - 1].bits);
  }
  return index;
}

std::vector<float> edges_from_each(const GraphArrays& arrays, const kernels::GraphView& graph,
                                   std::uint32_t type) {
  std::vector<float> edges(arrays.manifest().stored_nodes(type));
  for (std::uint32_t relation = 0; relation < graph.relations.size(); ++relation) {
    if (graph.relations[relation].source_type != type) continue;
    for (const kernels::NodeId source : csc_of(arrays, relation).sources) {
      const std::uint32_t row = graph.is_part ? graph.types[type].part.row_of(source) : source;
      if (row != kernels::kNone) ++edges[row];
    }
  }
  return edges;
}

}  // namespace hopd::daemon
