// The arrays that hopd itself keeps in a graph, with their types and lengths.
#pragma once

#include <cstdint>
#include <string_view>

namespace hopd::protocol {

// kMaxNodes counts all types together. Ids are 32 bits wide, and their highest value means "none".
inline constexpr std::uint64_t kMaxNodes = 0xffffffff;
inline constexpr std::uint64_t kMaxInDegree = 0xffffffff;

// A relation's topology. Without edge ids, an edge's id is its place in the sources.
inline constexpr std::string_view kOffsets = "hopd.offsets";   // uint64, targets + 1
inline constexpr std::string_view kSources = "hopd.sources";   // uint32, edges
inline constexpr std::string_view kEdgeIds = "hopd.edge_ids";  // uint64, edges

// One entry per edge, if the relation has weights or times: see kernels/rules/weights.h.
inline constexpr std::string_view kLogWeights = "hopd.log_weights";  // uint32
inline constexpr std::string_view kWeightSums = "hopd.weight_sums";  // uint64
inline constexpr std::string_view kTimes = "hopd.times";  // int64, rising within a column

// A part has a column and attribute rows only for the nodes that it holds: those that it owns or
// has a copy of. Each node type of a part has kHeldNodes, kHeld, and either kOwners or kRangeEnds.
inline constexpr std::string_view kHeldNodes = "hopd.row_nodes";   // uint32, held nodes
inline constexpr std::string_view kHeld = "hopd.held";             // uint32, 2 for 32 nodes
inline constexpr std::string_view kOwners = "hopd.owners";         // uint8, nodes
inline constexpr std::string_view kRangeEnds = "hopd.range_ends";  // uint32, ranks

// With replicas: the nodes that every rank has a copy of, if any. A rank needs them to refill.
inline constexpr std::string_view kCopied = "hopd.copied";  // uint32

// Each relation of a part has these arrays, but kFirstEdgeIds only if it lacks kEdgeIds.
inline constexpr std::string_view kFirstEdgeIds = "hopd.first_edge_ids";  // uint64, held nodes
inline constexpr std::string_view kDegrees = "hopd.degrees";              // uint8, targets
inline constexpr std::string_view kHubs = "hopd.hubs";                    // uint32, 2 per hub

// One daemon::Share per rank, as uint64. It covers the whole graph, but is filed under relation 0.
inline constexpr std::string_view kShares = "hopd.shares";

// With an edge attribute's name: which of its rows are kept. See kernels::KeptRows.
inline constexpr std::string_view kKeptPrefix = "hopd.kept.";  // uint64, 2 for 64 rows

// A node type's original ids, if they were mapped: node i's is text[offsets[i], offsets[i + 1]).
inline constexpr std::string_view kIdOffsets = "hopd.id_offsets";  // uint64, nodes + 1
inline constexpr std::string_view kIdText = "hopd.id_text";        // uint8

}  // namespace hopd::protocol
