#include "daemon/server/describe.h"

#include "daemon/cluster/membership/part_registry.h"
#include "daemon/graph/on_the_wire.h"
#include "kernels/rules/result_layout.h"
#include "libclient/protocol/attributes.h"

namespace hopd::daemon {
namespace {

using protocol::append;

void extend(std::vector<std::int64_t>& list, std::span<const std::int64_t> more) {
  list.insert(list.end(), more.begin(), more.end());
}

// `offset` is where the result begins in its chunk.
wire::SampledBlocksT describe(const kernels::BlockPlan& placed, std::uint64_t offset) {
  wire::SampledBlocksT blocks;
  blocks.offset = offset;
  blocks.bytes = placed.bytes.front();
  for (const kernels::BlockArray& array : placed.arrays) {
    blocks.arrays.emplace_back(offset + array.place, array.rows(placed.extents.data()),
                               array.row_bytes, array.owner, array.hop, array.index,
                               static_cast<wire::BlockPart>(array.part));
  }
  for (const kernels::Extent& extent : placed.extents)
    blocks.extents.emplace_back(extent.count, extent.room);
  for (const kernels::FeatureColumns& each : placed.columns)
    blocks.columns.emplace_back(placed.arrays[each.array].owner, each.relation, each.first,
                                each.count);
  return blocks;
}

wire::TiersT tiers_of(const Graph& graph, const ArrayEntry& entry,
                      std::span<const PlacementPtr> on_gpus) {
  const std::size_t index = graph.manifest().index_of(entry);
  const kernels::RowCounts& counts = graph.base().use_of(index).counts;
  const DiskArray* const on_disk = graph.base().arrays().at(index).on_disk();
  wire::TiersT tiers{.host_bytes = on_disk != nullptr ? on_disk->cached_bytes() : entry.bytes,
                     .reads = counts.reads,
                     .gpu_hits = counts.gpu_hits,
                     .host_rows = counts.host_rows,
                     .disk_rows = counts.disk_rows};
  tiers.disk_only_bytes = entry.bytes - tiers.host_bytes;
  for (const PlacementPtr& placed : on_gpus) {
    const kernels::AttributeView& view = placed->attributes[index];
    tiers.gpu_bytes += placed->far.contains(index)
                           ? std::uint64_t{view.hot.count} * view.stored_bytes
                           : entry.bytes;
  }
  return tiers;
}

}  // namespace

wire::FailureT describe(const Error& error) {
  return {.code = static_cast<std::uint16_t>(error.code()), .message = error.marked()};
}

wire::GraphInfoT describe(const Graph& graph, const Hardware& hardware, const PartRegistry* parts) {
  const GraphManifest& manifest = graph.manifest();
  wire::GraphInfoT info;
  info.name = graph.name();
  info.version = graph.version();
  info.loaded_by = manifest.loaded_by;
  info.overlay_bytes = graph.overlay().bytes();
  info.host_bytes = graph.base().arrays().host_bytes() + info.overlay_bytes;
  info.updates = manifest.updates;
  info.schema = graph.base().schema();
  info.undirected = manifest.edge_options.value_or(EdgeOptions{}).undirected;
  info.coalesce = manifest.edge_options.value_or(EdgeOptions{}).coalesce;
  info.temporary = manifest.is_temporary;
  for (std::uint32_t i = 0; i < manifest.node_types.size(); ++i) {
    info.node_types.push_back(on_the_wire(manifest.node_types[i]));
    info.node_types[i]->mapped_ids =
        manifest.find(protocol::kIdOffsets, Domain::node, i) != nullptr;
  }
  for (std::size_t i = 0; i < manifest.relations.size(); ++i) {
    wire::RelationT& relation = *info.relations.emplace_back(on_the_wire(manifest.relations[i]));
    relation.next_edge_id = manifest.relations[i].input_edges;
    relation.earliest = graph.shape()[i].earliest;
    relation.latest = graph.shape()[i].latest;
  }
  std::vector<PlacementPtr> on_gpus;
  for (std::size_t i = 0; i < graph.base().num_devices(); ++i) {
    if (hardware.devices[i]->description().uuid.empty()) continue;
    const Placement& placed = *on_gpus.emplace_back(graph.base().placement(i));
    append(info.placements, {.device = hardware.devices[i]->description().name,
                             .gpu_bytes = placed.gpu_bytes,
                             .pinned_bytes = placed.pinned_bytes});
  }
  for (const ArrayEntry& entry : manifest.arrays) {
    if (entry.is_attribute() || entry.name.starts_with(protocol::kSplitPrefix)) {
      info.arrays.push_back(on_the_wire(entry));
      append(info.tiers, entry.is_attribute() ? tiers_of(graph, entry, on_gpus) : wire::TiersT());
    }
  }
  for (std::uint32_t i = 0; i < manifest.node_types.size(); ++i)
    info.node_types[i]->holes = graph.holes(i).size();
  if (!manifest.part) return info;
  info.partitioner = manifest.part->method;
  info.replicas = manifest.part->replicas;
  for (const Share& share : graph.base().arrays().array<Share>(protocol::kShares, Domain::edge)) {
    const auto rank = static_cast<Rank>(info.parts.size());
    const auto held = parts->part_at(rank, graph.version()).value_or(peers::HeldPartT{});
    append(info.parts, {.nodes = share.nodes,
                        .edges = share.edges,
                        .cut_edges = share.cut_edges,
                        .copied_nodes = share.copied_nodes,
                        .copied_edges = share.copied_edges,
                        .host_bytes = share.host_bytes,
                        .gpu_bytes = held.gpu_bytes,
                        .pinned_bytes = held.pinned_bytes,
                        .served = held.version == graph.version()});
  }
  return info;
}

wire::SampledT describe(const Sample& sample) {
  using Part = wire::ResultPart;
  const shm::SlotPlace& place = sample.slot.place();
  wire::SampledT sampled;
  sampled.slot_bytes = place.size;
  sampled.chunk = place.chunk;
  sampled.chunk_bytes = sample.chunk_bytes;

  const kernels::ResultMap& map = sample.map;
  sampled.arrays.reserve(2 * map.types.size() + 3 * map.relations.size());
  const auto offset_of = [&](std::uint64_t element) {
    return place.offset + element * sizeof(std::int64_t);
  };
  const auto add_array = [&](Part part, std::uint32_t owner, std::uint64_t element,
                             std::uint64_t count) {
    if (count > 0 && !map.blocks)
      sampled.arrays.emplace_back(offset_of(element), count, owner, part);
  };
  for (std::uint32_t type = 0; type < map.types.size(); ++type) {
    const kernels::Range nodes = map.types[type].range;
    extend(sampled.num_sampled_nodes, map.types[type].counts);
    add_array(Part::node, type, map.layout.node + nodes.begin, nodes.count);
    if (map.extras.batch) add_array(Part::batch, type, map.layout.batch + nodes.begin, nodes.count);
  }
  for (std::uint32_t relation = 0; relation < map.relations.size(); ++relation) {
    const kernels::Range edges = map.relations[relation].range;
    extend(sampled.num_sampled_edges, map.relations[relation].counts);
    add_array(Part::row, relation, kernels::ResultLayout::row(edges), edges.count);
    add_array(Part::col, relation, kernels::ResultLayout::col(edges), edges.count);
    if (map.extras.edge_ids)
      add_array(Part::edge, relation, map.layout.edge + edges.begin, edges.count);
  }
  for (const std::uint64_t start : map.attributes) sampled.gathered.push_back(offset_of(start));
  if (map.blocks)
    sampled.blocks = std::make_unique<wire::SampledBlocksT>(describe(*map.blocks, place.offset));
  return sampled;
}

std::unique_ptr<wire::MemoryUse> describe(const shm::Budget& budget) {
  return std::make_unique<wire::MemoryUse>(budget.used(), budget.limit());
}

}  // namespace hopd::daemon
