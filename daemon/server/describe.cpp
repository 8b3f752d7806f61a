#include "daemon/server/describe.h"

#include "daemon/catalog/tables.h"
#include "daemon/cluster/holdings.h"
#include "daemon/current_error.h"
#include "kernels/rules/result_layout.h"
#include "libclient/protocol/attributes.h"

namespace hopd::daemon {
namespace {

template <class Table>
Table& append(std::vector<std::unique_ptr<Table>>& tables) {
  return *tables.emplace_back(std::make_unique<Table>());
}

}  // namespace

wire::FailureT describe(const Error& error) {
  wire::FailureT failure;
  failure.code = static_cast<std::uint16_t>(error.code());
  failure.message = error.what();
  return failure;
}

wire::FailureT describe_current_error() { return describe(current_error()); }

wire::GraphInfoT describe(const Graph& graph, const Hardware& hardware, const Holdings* holdings) {
  const shm::Directory& directory = graph.image().directory();
  wire::GraphInfoT info;
  info.name = graph.name();
  info.version = graph.version();
  info.host_bytes = graph.segment().bytes().size();
  for (std::uint32_t i = 0; i < directory.node_types.size(); ++i) {
    wire::NodeTypeT& type = append(info.node_types);
    type.name = directory.node_types[i].name;
    type.num_nodes = directory.node_types[i].num_nodes;
    type.mapped_ids = graph.image().find(shm::kIdOffsets, shm::Domain::node, i) != nullptr;
  }
  for (const shm::RelationEntry& entry : directory.relations) {
    wire::RelationT& relation = append(info.relations);
    relation.name = entry.name;
    relation.source_type = entry.source_type;
    relation.target_type = entry.target_type;
    relation.num_edges = entry.num_edges;
    relation.max_in_degree = entry.max_in_degree;
    relation.weight_attr = entry.roles.weight_attr;
    relation.time_attr = entry.roles.time_attr;
    relation.times_of_nodes = entry.roles.times_of_nodes;
    relation.times_are_dates = entry.roles.times_are_dates;
  }
  for (std::size_t i = 0; i < graph.placements().size(); ++i) {
    if (hardware.devices[i]->description().uuid.empty()) continue;
    wire::PlacementT& placement = append(info.placements);
    placement.device = hardware.devices[i]->description().name;
    placement.gpu_bytes = graph.placements()[i].gpu_bytes;
    placement.pinned_bytes = graph.placements()[i].pinned_bytes;
  }
  for (const shm::ArrayEntry& entry : directory.arrays) {
    if (!is_attribute(entry) && !entry.name.starts_with(protocol::kSplitPrefix)) continue;
    wire::ArraySpecT& array = append(info.arrays);
    array.name = entry.name;
    array.domain = static_cast<wire::Domain>(entry.domain);
    array.dtype = entry.dtype;
    array.shape = entry.shape;
  }
  if (!directory.part) return info;
  info.partitioner = directory.part->method;
  for (const shm::Share& share : graph.image().array<shm::Share>(shm::kShares, shm::Domain::edge)) {
    const auto rank = static_cast<Rank>(info.parts.size());
    const auto held = holdings->part_at(rank, graph.version()).value_or(peers::HeldPartT{});
    wire::PartT& part = append(info.parts);
    part.nodes = share.nodes;
    part.edges = share.edges;
    part.cut_edges = share.cut_edges;
    part.copied_nodes = share.copied_nodes;
    part.copied_edges = share.copied_edges;
    part.host_bytes = share.host_bytes;
    part.gpu_bytes = held.gpu_bytes;
    part.pinned_bytes = held.pinned_bytes;
    part.served = held.version == graph.version();
  }
  return info;
}

wire::SampledT describe(const Sample& sample) {
  const shm::SlotPlace& place = sample.slot.place();
  wire::SampledT sampled;
  sampled.slot_bytes = place.size;
  sampled.chunk = place.chunk;
  sampled.chunk_bytes = sample.chunk_bytes;

  const kernels::Progress total = sample.outcome.back();
  const kernels::ResultLayout layout = kernels::result_layout(total, sample.extras);
  const auto add_array = [&](const char* name, std::uint64_t element, std::uint64_t count) {
    wire::ResultArrayT& array = append(sampled.arrays);
    array.name = name;
    array.offset = place.offset + element * sizeof(std::int64_t);
    array.count = count;
  };
  add_array("node", layout.node, total.node_end);
  add_array("row", layout.row, total.edge_end);
  add_array("col", layout.col, total.edge_end);
  if (sample.extras.batch) add_array("batch", layout.batch, total.node_end);
  if (sample.extras.edge_ids) add_array("edge", layout.edge, total.edge_end);
  for (std::size_t i = 0; i < sample.tables.size(); ++i) {
    const std::uint64_t start = kernels::table_start(layout, total, sample.tables.data(), i);
    sampled.gathered.push_back(place.offset + start * sizeof(std::int64_t));
  }

  std::vector<std::int64_t>& nodes = append(sampled.num_sampled_nodes).values;
  std::vector<std::int64_t>& edges = append(sampled.num_sampled_edges).values;
  nodes.push_back(sample.outcome[0].node_end);
  for (std::size_t i = 1; i < sample.outcome.size(); ++i) {
    nodes.push_back(sample.outcome[i].node_end - sample.outcome[i - 1].node_end);
    edges.push_back(sample.outcome[i].edge_end - sample.outcome[i - 1].edge_end);
  }
  return sampled;
}

std::unique_ptr<wire::MemoryUse> describe(const shm::Budget& budget) {
  return std::make_unique<wire::MemoryUse>(budget.used(), budget.limit());
}

flatbuffers::FlatBufferBuilder pack(const wire::RepliesT& replies) {
  flatbuffers::FlatBufferBuilder message;
  message.Finish(wire::Replies::Pack(message, &replies));
  return message;
}

flatbuffers::FlatBufferBuilder pack(wire::ReplyBodyUnion body) {
  wire::RepliesT replies;
  append(replies.replies).body = std::move(body);
  return pack(replies);
}

}  // namespace hopd::daemon
