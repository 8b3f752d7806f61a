#include "daemon/cluster/splitter.h"

#include <algorithm>

#include "daemon/catalog/part.h"
#include "daemon/catalog/tables.h"
#include "daemon/catalog/whole_image.h"
#include "libclient/protocol/book.h"

namespace hopd::daemon {
namespace {

using kernels::NodeId;

constexpr std::size_t kWordsToSend = (std::size_t{1} << 20) / sizeof(std::uint32_t);

std::vector<std::uint8_t> owners_for(const LoadPlan& plan, Rank ranks) {
  if (plan.partition.method == wire::PartitionMethod::table) return plan.partition.owners;
  return protocol::owners_by(plan.partition.method, plan.num_nodes, ranks);
}

std::string method_of(const PartitionPlan& partition) {
  if (partition.method == wire::PartitionMethod::range) return "range";
  if (partition.method != wire::PartitionMethod::table) return "hash";
  return partition.label.empty() ? "table" : partition.label;
}

}  // namespace

Splitter::Splitter(const LoadPlan& plan, const EdgeCounter& counted, Rank ranks, Shipper& shipper)
    : shipper_(shipper),
      stores_ids_(counted.sizes().needs_edge_ids),
      roles_(plan.roles),
      plan_arrays_(plan.arrays),
      owners_(owners_for(plan, ranks)),
      copied_(plan.num_nodes),
      shares_(ranks),
      parts_(ranks) {
  for (const NodeId node : plan.partition.copied) copied_[node] = true;
  std::vector<std::uint8_t> small_degrees(plan.num_nodes);
  std::vector<kernels::Hub> hubs;
  for (NodeId node = 0; node < plan.num_nodes; ++node) {
    const auto degree = static_cast<kernels::ColumnOffset>(counted.degrees()[node]);
    small_degrees[node] = static_cast<std::uint8_t>(std::min<NodeId>(degree, kernels::kHubDegree));
    if (degree >= kernels::kHubDegree) hubs.push_back({node, degree});
    ++shares_[owners_[node]].nodes;
    shares_[owners_[node]].edges += degree;
    for (Rank rank = 0; copied_[node] && rank < ranks; ++rank) {
      if (rank == owners_[node]) continue;
      ++shares_[rank].copied_nodes;
      shares_[rank].copied_edges += degree;
    }
  }

  const bool ranges = plan.partition.method == wire::PartitionMethod::range;
  const shm::Directory bare = bare_directory(plan, counted.sizes());
  for (Rank rank = 0; rank < ranks; ++rank) {
    shm::Share& share = shares_[rank];
    shm::Directory& directory = parts_[rank].directory = bare;
    directory.part = {rank,
                      ranks,
                      share.nodes + share.copied_nodes,
                      share.edges + share.copied_edges,
                      plan.partition.layout,
                      method_of(plan.partition),
                      plan.num_edges};
    shm::add_part_arrays(directory, stores_ids_, ranges, hubs.size());
    for (shm::ArrayEntry array : plan.arrays) {
      if (is_attribute(array)) array.bytes = rows_held(directory, array) * row_bytes_of(array);
      directory.arrays.push_back(std::move(array));
    }
    parts_[rank].array_bytes.resize(plan.arrays.size());
    share.host_bytes = shm::lay_out(directory);
    shipper_.reserve(rank, share.host_bytes);
  }
  shipper_.flush();  // A rank without the room says so before much is sent.

  for (Rank rank = 0; rank < ranks; ++rank) {
    shipper_.write(rank, 0, shm::image_head(parts_[rank].directory, shares_[rank].host_bytes));
    send(rank, shm::kDegrees, small_degrees);
    send(rank, shm::kHubs, hubs);
    if (ranges) {
      send(rank, shm::kRangeEnds, protocol::balanced_range_ends(plan.num_nodes, ranks));
    } else {
      send(rank, shm::kOwners, owners_);
    }
    send_rows(rank, counted.degrees());
  }
}

template <class T>
void Splitter::send(Rank rank, std::string_view array, const std::vector<T>& values) {
  const auto entry =
      std::ranges::find(parts_[rank].directory.arrays, array, &shm::ArrayEntry::name);
  shipper_.write(rank, entry->offset, std::as_bytes(std::span(values)));
}

void Splitter::send_rows(Rank rank, std::span<const std::uint64_t> degrees) {
  std::vector<NodeId> nodes;
  std::vector<std::uint64_t> offsets{0};
  std::vector<std::uint64_t> first_edge_ids;
  std::uint64_t edges_before = 0;
  for (NodeId node = 0; node < degrees.size(); edges_before += degrees[node++]) {
    if (owners_[node] != rank && !copied_[node]) continue;
    nodes.push_back(node);
    offsets.push_back(offsets.back() + degrees[node]);
    if (!stores_ids_) first_edge_ids.push_back(edges_before);
  }
  send(rank, shm::kHeld, index_of_held(nodes, degrees.size()));
  send(rank, shm::kRowNodes, nodes);
  send(rank, shm::kOffsets, offsets);
  if (!stores_ids_) send(rank, shm::kFirstEdgeIds, first_edge_ids);
}

void Splitter::place(const EdgePiece& piece) {
  piece.for_each_stored([&](const StoredEdge& edge) {
    const Rank owner = owners_[edge.target];
    shares_[owner].cut_edges += owners_[edge.source] != owner ? 1 : 0;
    const Rank end = copied_[edge.target] ? static_cast<Rank>(parts_.size()) : owner + 1;
    for (Rank rank = copied_[edge.target] ? 0 : owner; rank < end; ++rank) {
      std::vector<std::uint32_t>& words = parts_[rank].edges;
      const auto add = [&](std::uint64_t value) {
        words.push_back(static_cast<std::uint32_t>(value));
        words.push_back(static_cast<std::uint32_t>(value >> 32));
      };
      words.push_back(edge.source);
      words.push_back(edge.target);
      if (stores_ids_) add(edge.id);
      if (roles_.has_weights()) add(edge.weight_bits);
      if (roles_.has_times()) add(edge.time);
      if (words.size() >= kWordsToSend) send_edges(rank);
    }
  });
}

void Splitter::send_edges(Rank rank) {
  shipper_.place(rank, std::as_bytes(std::span(parts_[rank].edges)));
  parts_[rank].edges.clear();
}

void Splitter::write_array(std::size_t array, std::uint64_t offset,
                           std::span<const std::byte> bytes) {
  if (bytes.empty()) return;
  if (is_attribute(plan_arrays_[array])) return send_attribute(array, offset, bytes);
  for (Rank rank = 0; rank < parts_.size(); ++rank) send_array(rank, array, bytes);
}

// Deals out the rows as kernels/rules/fetch.h says. A piece may begin and end within one.
void Splitter::send_attribute(std::size_t array, std::uint64_t offset,
                              std::span<const std::byte> bytes) {
  const bool of_edges = plan_arrays_[array].domain == shm::Domain::edge;
  const std::uint64_t row_bytes = row_bytes_of(plan_arrays_[array]);
  std::vector<std::vector<std::byte>> shares(parts_.size());
  while (!bytes.empty()) {
    const std::uint64_t id = offset / row_bytes;
    const std::span row = bytes.first(std::min(bytes.size(), row_bytes - offset % row_bytes));
    const bool copied = !of_edges && copied_[id];
    const std::size_t owner = of_edges ? id % shares.size() : owners_[id];
    for (auto& share : copied ? std::span(shares) : std::span(shares).subspan(owner, 1)) {
      share.insert(share.end(), row.begin(), row.end());
    }
    offset += row.size();
    bytes = bytes.subspan(row.size());
  }
  for (Rank rank = 0; rank < parts_.size(); ++rank) send_array(rank, array, shares[rank]);
}

void Splitter::send_array(Rank rank, std::size_t array, std::span<const std::byte> bytes) {
  Part& part = parts_[rank];
  const std::span arrays = std::span(part.directory.arrays).last(plan_arrays_.size());
  shipper_.write(rank, arrays[array].offset + part.array_bytes[array], bytes);
  part.array_bytes[array] += bytes.size();
}

void Splitter::finish() {
  for (Rank rank = 0; rank < parts_.size(); ++rank) {
    send_edges(rank);
    send(rank, shm::kShares, shares_);
  }
}

}  // namespace hopd::daemon
