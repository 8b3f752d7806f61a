#include "daemon/graph/views.h"

#include <algorithm>

namespace hopd::daemon {
namespace {

void require(bool holds, const char* fault) {
  if (!holds) throw shm::ImageError(fault);
}

void verify_book(const shm::GraphImage& image, std::uint32_t type, const kernels::TypeView& view) {
  const kernels::PartIndex& part = view.part;
  const auto ends = image.array<const kernels::NodeId>(shm::kRangeEnds, shm::Domain::node, type);
  require(part.ranks <= kernels::kMaxRanks && std::ranges::is_sorted(ends) &&
              (ends.empty() || ends.back() == view.num_nodes),
          "its partition book is wrong");
  const auto row_nodes =
      image.array<const kernels::NodeId>(shm::kRowNodes, shm::Domain::node, type);
  std::uint32_t rows = 0;
  for (kernels::NodeId node = 0; node < view.num_nodes; ++node) {
    const std::uint32_t owner = part.owner(node);
    const std::uint32_t row = part.row_of(node);
    require(owner < part.ranks && (owner != part.rank || row != kernels::kNone),
            "its partition book is wrong");
    if (row == kernels::kNone) continue;
    require(row == rows++ && row < row_nodes.size() && row_nodes[row] == node,
            "its rows are not those that its index says");
  }
  require(rows == row_nodes.size(), "its index is cut short");
}

// After its targets' book.
void verify_degrees(const kernels::RelationView& relation) {
  const kernels::PartIndex& part = relation.part;
  std::uint32_t hubs = 0;
  for (kernels::NodeId node = 0; node < relation.csc.num_nodes; ++node) {
    kernels::ColumnOffset degree = part.degrees[node];
    if (degree == kernels::kHubDegree) {
      require(hubs < part.num_hubs && part.hubs[hubs].node == node, "its hubs are wrong");
      degree = part.hubs[hubs++].degree;
    }
    const std::uint32_t row = part.row_of(node);
    require(degree <= relation.csc.max_degree &&
                (row == kernels::kNone || relation.csc.column(row).degree == degree),
            "its degrees are wrong");
  }
  require(hubs == part.num_hubs, "its index is cut short");
}

}  // namespace

CscArrays csc_of(const shm::GraphImage& image, std::uint32_t relation) {
  constexpr shm::Domain kEdge = shm::Domain::edge;
  return {image.array<std::uint64_t>(shm::kOffsets, kEdge, relation),
          image.array<std::uint32_t>(shm::kSources, kEdge, relation),
          image.array<std::uint64_t>(shm::kEdgeIds, kEdge, relation),
          image.array<std::uint32_t>(shm::kLogWeights, kEdge, relation),
          image.array<std::uint64_t>(shm::kWeightSums, kEdge, relation),
          image.array<std::int64_t>(shm::kTimes, kEdge, relation)};
}

std::uint64_t version_of(const shm::Directory& directory) {
  return directory.content[1] ^ (directory.part ? directory.part->layout : 0);
}

kernels::GraphView view_of(const shm::GraphImage& image, const AddressOf& address_of) {
  const shm::Directory& directory = image.directory();
  shm::Domain domain = shm::Domain::node;
  std::uint32_t owner = 0;
  const auto point = [&]<class T>(const T*& pointer, std::string_view name) {
    const shm::ArrayEntry* const entry = image.find(name, domain, owner);
    if (entry == nullptr || entry->bytes == 0) return;
    pointer = address_of ? reinterpret_cast<const T*>(address_of(*entry))
                         : image.array<const T>(name, domain, owner).data();
  };
  kernels::GraphView graph{.is_part = directory.part.has_value()};
  for (const shm::NodeTypeEntry& entry : directory.node_types) {
    kernels::TypeView type{owner == 0 ? 0 : graph.num_nodes(),
                           static_cast<kernels::NodeId>(entry.num_nodes)};
    type.part.version = version_of(directory);
    type.part.rank = directory.part ? directory.part->rank : 0;
    type.part.ranks = directory.part ? directory.part->ranks : 1;
    point(type.part.held, shm::kHeld);
    point(type.part.owners, shm::kOwners);
    point(type.part.range_ends, shm::kRangeEnds);
    graph.types.push_back(type);
    ++owner;
  }
  domain = shm::Domain::edge;
  owner = 0;
  for (const shm::RelationEntry& entry : directory.relations) {
    const kernels::TypeView& targets = graph.types[entry.target_type];
    kernels::CscView csc{.num_nodes = targets.num_nodes,
                         .max_degree = static_cast<kernels::ColumnOffset>(entry.max_in_degree)};
    point(csc.offsets, shm::kOffsets);
    point(csc.sources, shm::kSources);
    point(csc.edge_ids, shm::kEdgeIds);
    if (entry.roles.has_weights()) {
      point(csc.log_weights, shm::kLogWeights);
      point(csc.weight_sums, shm::kWeightSums);
    }
    if (entry.roles.has_times()) point(csc.times, shm::kTimes);
    kernels::PartIndex part = targets.part;
    point(part.degrees, shm::kDegrees);
    point(part.hubs, shm::kHubs);
    point(part.first_edge_ids, shm::kFirstEdgeIds);
    part.num_hubs =
        static_cast<std::uint32_t>(image.array<kernels::Hub>(shm::kHubs, domain, owner).size());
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
    index[i].rows_before = index[i - 1].rows_before + kernels::count_bits(index[i - 1].bits);
  }
  return index;
}

void verify_graph(const shm::GraphImage& image) {
  image.verify();
  const kernels::GraphView graph = view_of(image);
  if (!graph.is_part) return;
  for (std::uint32_t i = 0; i < graph.types.size(); ++i) verify_book(image, i, graph.types[i]);
  for (const kernels::RelationView& relation : graph.relations) verify_degrees(relation);
}

}  // namespace hopd::daemon
