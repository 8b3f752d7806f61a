// One rank's part of a partitioned graph, and the targets that travel between ranks.
#pragma once

#include "kernels/rules/csc.h"

namespace hopd::kernels {

inline constexpr std::uint32_t kMaxRanks = 64;

// A degree is stored in one byte. This value means that the true degree is in PartIndex::hubs.
inline constexpr std::uint8_t kHubDegree = 255;

struct Hub {
  NodeId node;
  ColumnOffset degree;
};

// Part p lies on rank p and on the next `replicas` - 1 ranks, counting round.
HOPD_HOST_DEVICE constexpr bool holds_part(std::uint32_t rank, std::uint32_t ranks,
                                           std::uint32_t replicas, std::uint32_t part) {
  return (rank >= part ? rank - part : rank + ranks - part) < replicas;
}

// Number i is dealt to part i % ranks. Counts the numbers below `end` in the parts of `rank`.
HOPD_HOST_DEVICE constexpr std::uint64_t dealt_to(std::uint32_t rank, std::uint32_t ranks,
                                                  std::uint32_t replicas, std::uint64_t end) {
  const auto rest = static_cast<std::uint32_t>(end % ranks);
  std::uint64_t count = end / ranks * replicas;
  for (std::uint32_t i = 0, part = rank; i < replicas; ++i, part = (part == 0 ? ranks : part) - 1)
    count += part < rest ? 1 : 0;
  return count;
}

// What a rank knows of every target of one relation, or of a type's nodes (without degrees or
// edges). The matching CscView has only the held nodes' columns, in node order, but its counts and
// source ids are the whole graph's. The arrays are borrowed.
struct PartIndex {
  const HeldWord* held;
  const std::uint8_t* owners;  // Each node's rank. Null if `range_ends` gives the owners.
  const NodeId* range_ends;
  const std::uint8_t* degrees;
  const Hub* hubs;                   // Sorted by node.
  const EdgeOffset* first_edge_ids;  // One for each held column, if the CscView has no edge ids.
  std::uint64_t version;             // The same on every rank.
  std::uint32_t num_hubs;
  std::uint32_t rank;
  std::uint32_t ranks;
  EdgeOffset edge_id_end;

  // The arrays lack the nodes that updates have added since. Those are dealt out in turn.
  NodeId first_added = kNone;
  std::uint32_t first_added_row = 0;
  History changes{};  // The CscView's. It has the degree of every changed column, held or not.

  std::uint32_t replicas = 1;
  std::uint64_t avoided = 0;  // A bit for each rank that is asked only if no other has the part.

  HOPD_HOST_DEVICE bool holds(std::uint32_t part) const {
    return holds_part(rank, ranks, replicas, part);
  }

  // How many of the numbers below `end` are dealt to this rank.
  HOPD_HOST_DEVICE std::uint64_t dealt_below(std::uint64_t end) const {
    return dealt_to(rank, ranks, replicas, end);
  }

  // The node's place among the held nodes, or kNone if only other ranks hold it.
  HOPD_HOST_DEVICE std::uint32_t row_of(NodeId node) const {
    if (node < first_added) return place_among(held, node);
    return holds(node % ranks) ? rows_below(node) : kNone;
  }

  // How many held nodes lie below `end`, which is `first_added` or more.
  HOPD_HOST_DEVICE std::uint32_t rows_below(NodeId end) const {
    return first_added_row +
           static_cast<std::uint32_t>(dealt_below(end) - dealt_below(first_added));
  }

  HOPD_HOST_DEVICE std::uint32_t owner(NodeId node) const {
    if (node >= first_added) return node % ranks;
    if (owners != nullptr) return owners[node];
    return last_where(ranks, [&](std::uint32_t i) { return range_ends[i - 1] <= node; });
  }

  HOPD_HOST_DEVICE std::uint32_t holder_to_ask(std::uint32_t part) const {
    for (std::uint32_t i = 0, holder = part; i < replicas; ++i) {
      if ((avoided >> holder & 1) == 0) return holder;
      holder = holder + 1 == ranks ? 0 : holder + 1;
    }
    return part;
  }

  // This rank if it holds a copy of the node's column.
  HOPD_HOST_DEVICE std::uint32_t rank_to_ask(NodeId node) const {
    return row_of(node) != kNone ? rank : holder_to_ask(owner(node));
  }

  HOPD_HOST_DEVICE ColumnOffset degree(NodeId node) const {
    if (const std::uint32_t cell = changes.find(node); cell != 0)
      return changes.at<ColumnChange>(cell).degree;
    if (node >= first_added) return 0;
    if (degrees[node] != kHubDegree) return degrees[node];
    return hubs[last_where(num_hubs, [&](std::uint32_t i) { return hubs[i].node <= node; })].degree;
  }
};

// `node` may be out of range, since peers send it. A node that is not held has an empty column.
HOPD_HOST_DEVICE inline Column held_column(const CscView& held, const PartIndex& part,
                                           NodeId node) {
  const std::uint32_t row = node < held.num_nodes ? part.row_of(node) : kNone;
  return row == kNone ? Column{} : held.column(node, row);
}

// The id of `entry`, which lies in the held column of `node`.
HOPD_HOST_DEVICE inline EdgeOffset held_edge_id(const CscView& held, const PartIndex& part,
                                                NodeId node, EdgeOffset entry) {
  if (held.edge_ids != nullptr || held.is_in_overlay(entry)) return held.edge_id(entry);
  const std::uint32_t row = part.row_of(node);
  return part.first_edge_ids[row] + (entry - held.offsets[row]);
}

// The position gives the target its key, so the owner draws what one machine would have.
struct alignas(8) RoutedTarget {
  NodeId node;
  Position position;
};

// What one step of one job needs of one rank. Targets with nothing to draw are left out.
struct alignas(8) Demand {
  Position edges;
  Position targets;
};

// The memory for one Demand: its targets, then the edges picked for them, target after target.
struct ExchangeBuffer {
  RoutedTarget* targets;
  NodeId* sources;
  EdgeOffset* edge_ids;  // Null unless asked for.
  Time* limits;          // One for each target, if the rule has a Limit.

  // Set only if the rule may leave gaps. A gap looks like no reply, so the answering rank clears
  // this word. Each target gets the places that its whole column would fill.
  std::uint32_t* unanswered;
};

}  // namespace hopd::kernels
