#include "daemon/cluster/commit/part_builder.h"

#include <algorithm>

#include "daemon/graph/views.h"
#include "daemon/load/graph_builder.h"
#include "libclient/protocol/cluster/book.h"

namespace hopd::daemon {
namespace {

using kernels::NodeId;

constexpr std::size_t kWordsToSend = (std::size_t{1} << 20) / sizeof(std::uint32_t);

std::vector<std::uint8_t> owners_for(const LoadPlan& plan, Rank ranks) {
  if (plan.partition.method == wire::PartitionMethod::table) return plan.partition.owners;
  std::vector<std::uint8_t> owners;
  for (const NodeTypeEntry& type : plan.node_types) {
    const auto own = protocol::owners_by(plan.partition.method, type.num_nodes, ranks);
    owners.insert(owners.end(), own.begin(), own.end());
  }
  return owners;
}

std::string method_of(const PartitionPlan& partition) {
  if (partition.method == wire::PartitionMethod::range) return "range";
  if (partition.method != wire::PartitionMethod::table) return "hash";
  return partition.label.empty() ? "table" : partition.label;
}

}  // namespace

template <class Visit>
void PartBuilder::for_each_replica(Rank part, Visit visit) const {
  for (RankSet left = holders_of(part, ranks(), replicas_); left != 0; left &= left - 1)
    visit(lowest(left));
}

template <class Visit>
void PartBuilder::for_each_holder(std::uint64_t node, Visit visit) const {
  if (!copied_[node]) return for_each_replica(owners_[node], visit);
  for (Rank rank = 0; rank < parts_.size(); ++rank) visit(rank);
}

// Finds the array by name and owner alone: no name is both a node type's and a relation's.
template <class T>
void PartBuilder::send(Rank rank, std::string_view array, std::uint32_t owner,
                       const std::vector<T>& values) {
  const auto entry = std::ranges::find_if(parts_[rank].manifest.arrays, [&](const auto& each) {
    return each.owner == owner && each.name == array;
  });
  sender_.write(rank, parts_[rank].manifest.index_of(*entry), 0, std::as_bytes(std::span(values)));
}

PartBuilder::PartBuilder(const LoadPlan& plan, const EdgeCounters& counted, Rank ranks,
                         PartSender& sender)
    : sender_(sender),
      relations_(plan.relations),
      firsts_(first_nodes(plan.node_types)),
      plan_arrays_(plan.arrays),
      owners_(owners_for(plan, ranks)),
      copied_(firsts_.back()),
      replicas_(plan.partition.replicas),
      shares_(ranks),
      parts_(ranks) {
  for (const NodeId node : plan.partition.copied) copied_[node] = true;
  GraphManifest bare;
  std::tie(bare, forms_) = bare_manifest(plan, counted);
  for (Part& part : parts_) part.manifest = bare;
  count_shares(counted);

  const bool ranges = plan.partition.method == wire::PartitionMethod::range;
  std::vector<std::uint64_t> copies(plan.node_types.size());
  for (std::uint32_t type = 0; type < copies.size(); ++type)
    copies[type] = copies_to_list(type).size();
  for (Rank rank = 0; rank < ranks; ++rank) {
    GraphManifest& manifest = parts_[rank].manifest;
    manifest.part = {rank, ranks, plan.partition.layout, method_of(plan.partition), replicas_};
    add_topology_arrays(manifest, forms_, ranges);
    for (std::uint32_t type = 0; type < plan.node_types.size(); ++type) {
      if (const std::uint64_t count = copies[type]; count > 0) {
        manifest.arrays.push_back({std::string(protocol::kCopied),
                                   Domain::node,
                                   type,
                                   "uint32",
                                   {count},
                                   count * sizeof(NodeId)});
      }
    }
    for (ArrayEntry array : plan.arrays) {
      if (array.is_attribute()) array.bytes = manifest.stored_rows(array) * array.row_bytes();
      manifest.arrays.push_back(std::move(array));
    }
    parts_[rank].array_bytes.resize(plan.arrays.size());
    shares_[rank].host_bytes = manifest.host_bytes();
    sender_.reserve(rank, manifest);
  }
  sender_.flush();  // A rank that lacks the memory refuses here, before much is sent.

  for (std::uint32_t i = 0; i < plan.node_types.size(); ++i) send_node_index(i, ranges);
  for (std::uint32_t i = 0; i < counted.size(); ++i) send_columns(i, counted[i].degrees());
}

// Fills in `shares_`, the counts in each part's manifest, and each relation's number of hubs.
void PartBuilder::count_shares(const EdgeCounters& counted) {
  for (std::size_t type = 0; type + 1 < firsts_.size(); ++type) {
    for (std::uint64_t node = firsts_[type]; node < firsts_[type + 1]; ++node) {
      for_each_holder(node, [&](Rank rank) {
        ++(rank == owners_[node] ? shares_[rank].nodes : shares_[rank].copied_nodes);
        ++parts_[rank].manifest.node_types[type].held_nodes;
      });
    }
  }
  for (std::size_t relation = 0; relation < counted.size(); ++relation) {
    std::uint64_t node = firsts_[relations_[relation].target_type];
    for (const std::uint64_t degree : counted[relation].degrees()) {
      forms_[relation].hubs += degree >= kernels::kHubDegree ? 1 : 0;
      for_each_holder(node, [&](Rank rank) {
        (rank == owners_[node] ? shares_[rank].edges : shares_[rank].copied_edges) += degree;
        parts_[rank].manifest.relations[relation].held_edges += degree;
      });
      ++node;
    }
  }
}

std::vector<NodeId> PartBuilder::nodes_held_by(Rank rank, std::uint32_t type) const {
  std::vector<NodeId> nodes;
  for (std::uint64_t node = firsts_[type]; node < firsts_[type + 1]; ++node) {
    if (copied_[node] || kernels::holds_part(rank, ranks(), replicas_, owners_[node]))
      nodes.push_back(static_cast<NodeId>(node - firsts_[type]));
  }
  return nodes;
}

std::vector<NodeId> PartBuilder::copies_to_list(std::uint32_t type) const {
  std::vector<NodeId> nodes;
  for (std::uint64_t node = firsts_[type]; replicas_ > 1 && node < firsts_[type + 1]; ++node) {
    if (copied_[node]) nodes.push_back(static_cast<NodeId>(node - firsts_[type]));
  }
  return nodes;
}

void PartBuilder::send_node_index(std::uint32_t type, bool ranges) {
  const std::vector<NodeId> copies = copies_to_list(type);
  const std::span owners = std::span(owners_).first(firsts_[type + 1]).subspan(firsts_[type]);
  for (Rank rank = 0; rank < ranks(); ++rank) {
    if (!copies.empty()) send(rank, protocol::kCopied, type, copies);
    if (ranges) {
      send(rank, protocol::kRangeEnds, type, protocol::balanced_range_ends(owners.size(), ranks()));
    } else {
      send(rank, protocol::kOwners, type, std::vector(owners.begin(), owners.end()));
    }
    const std::vector<NodeId> rows = nodes_held_by(rank, type);
    send(rank, protocol::kHeld, type, index_of_held(rows, owners.size()));
    send(rank, protocol::kHeldNodes, type, rows);
  }
}

void PartBuilder::send_columns(std::uint32_t relation, std::span<const std::uint64_t> degrees) {
  std::vector<std::uint8_t> small_degrees(degrees.size());
  std::vector<kernels::Hub> hubs;
  for (NodeId node = 0; node < degrees.size(); ++node) {
    const auto degree = static_cast<kernels::ColumnOffset>(degrees[node]);
    small_degrees[node] = static_cast<std::uint8_t>(std::min<NodeId>(degree, kernels::kHubDegree));
    if (degree >= kernels::kHubDegree) hubs.push_back({node, degree});
  }
  for (Rank rank = 0; rank < parts_.size(); ++rank) {
    std::vector<std::uint64_t> offsets{0};
    std::vector<std::uint64_t> first_edge_ids;
    std::uint64_t edges_before = 0;
    NodeId passed = 0;
    for (const NodeId node : nodes_held_by(rank, relations_[relation].target_type)) {
      offsets.push_back(offsets.back() + degrees[node]);
      if (forms_[relation].edge_ids) continue;
      while (passed < node) edges_before += degrees[passed++];
      first_edge_ids.push_back(edges_before);
    }
    send(rank, protocol::kDegrees, relation, small_degrees);
    send(rank, protocol::kHubs, relation, hubs);
    send(rank, protocol::kOffsets, relation, offsets);
    if (!forms_[relation].edge_ids) send(rank, protocol::kFirstEdgeIds, relation, first_edge_ids);
  }
}

void PartBuilder::place(const EdgePiece& piece) {
  for (Rank rank = 0; piece.relation != placing_ && rank < parts_.size(); ++rank) send_edges(rank);
  placing_ = piece.relation;
  const RelationEntry& relation = relations_[placing_];
  piece.for_each_stored([&](const StoredEdge& edge) {
    const std::uint64_t target = firsts_[relation.target_type] + edge.target;
    const Rank owner = owners_[target];
    shares_[owner].cut_edges +=
        owners_[firsts_[relation.source_type] + edge.source] != owner ? 1 : 0;
    for_each_holder(target, [&](Rank rank) {
      std::vector<std::uint32_t>& words = parts_[rank].edges;
      const auto add = [&](std::uint64_t value) {
        words.push_back(static_cast<std::uint32_t>(value));
        words.push_back(static_cast<std::uint32_t>(value >> 32));
      };
      words.push_back(edge.source);
      words.push_back(edge.target);
      if (forms_[placing_].edge_ids) add(edge.id);
      if (relation.roles.has_weights()) add(edge.weight_bits);
      if (relation.roles.has_times()) add(edge.time);
      if (words.size() >= kWordsToSend) send_edges(rank);
    });
  });
}

void PartBuilder::send_edges(Rank rank) {
  if (parts_[rank].edges.empty()) return;
  sender_.place(rank, placing_, std::as_bytes(std::span(parts_[rank].edges)));
  parts_[rank].edges.clear();
}

void PartBuilder::write_array(std::size_t array, std::uint64_t offset,
                              std::span<const std::byte> bytes) {
  if (bytes.empty()) return;
  if (plan_arrays_[array].is_attribute()) return send_attribute(array, offset, bytes);
  for (Rank rank = 0; rank < parts_.size(); ++rank) send_array(rank, array, bytes);
}

// Deals out the rows as kernels/rules/fetch.h says. `bytes` may begin and end within a row.
void PartBuilder::send_attribute(std::size_t array, std::uint64_t offset,
                                 std::span<const std::byte> bytes) {
  const bool of_edges = plan_arrays_[array].domain == Domain::edge;
  const std::uint64_t row_bytes = plan_arrays_[array].row_bytes();
  std::vector<std::vector<std::byte>> shares(parts_.size());
  while (!bytes.empty()) {
    const std::uint64_t id = offset / row_bytes;
    const std::span row = bytes.first(std::min(bytes.size(), row_bytes - offset % row_bytes));
    const auto give = [&](std::size_t rank) {
      shares[rank].insert(shares[rank].end(), row.begin(), row.end());
    };
    if (of_edges) {
      for_each_replica(static_cast<Rank>(id % ranks()), give);
    } else {
      for_each_holder(firsts_[plan_arrays_[array].owner] + id, give);
    }
    offset += row.size();
    bytes = bytes.subspan(row.size());
  }
  for (Rank rank = 0; rank < parts_.size(); ++rank) send_array(rank, array, shares[rank]);
}

void PartBuilder::write_rows(std::size_t array, NodeSpan nodes, std::span<const std::byte> rows) {
  const std::size_t bytes = rows.size() / nodes.size();
  std::vector<std::vector<std::size_t>> places(ranks());
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    for_each_holder(firsts_[plan_arrays_[array].owner] + nodes[i],
                    [&](Rank rank) { places[rank].push_back(i); });
  }
  const std::size_t most = std::max<std::size_t>(kMaxPayload / (sizeof(NodeId) + bytes), 1);
  require_as_planned(bytes <= kMaxPayload);
  for (Rank rank = 0; rank < ranks(); ++rank) {
    for (std::span rest = places[rank]; !rest.empty();) {
      const std::span some = rest.first(std::min(rest.size(), most));
      std::vector<std::byte> piece;
      const auto append = [&](std::span<const std::byte> more) {
        piece.insert(piece.end(), more.begin(), more.end());
      };
      for (const std::size_t i : some) append(std::as_bytes(nodes.subspan(i, 1)));
      for (const std::size_t i : some) append(rows.subspan(i * bytes, bytes));
      sender_.place_rows(rank, index_in(rank, array), piece);
      rest = rest.subspan(some.size());
    }
  }
}

// The plan's arrays come last in each part's manifest.
std::size_t PartBuilder::index_in(Rank rank, std::size_t array) const {
  return parts_[rank].manifest.arrays.size() - plan_arrays_.size() + array;
}

void PartBuilder::send_array(Rank rank, std::size_t array, std::span<const std::byte> bytes) {
  Part& part = parts_[rank];
  sender_.write(rank, index_in(rank, array), part.array_bytes[array], bytes);
  part.array_bytes[array] += bytes.size();
}

void PartBuilder::finish() {
  for (Rank rank = 0; rank < parts_.size(); ++rank) {
    send_edges(rank);
    send(rank, protocol::kShares, 0, shares_);
  }
}

}  // namespace hopd::daemon
