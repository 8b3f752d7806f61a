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
inline constexpr std::string_view kSources = "hopd.sources";   // uint32, one an edge
inline constexpr std::string_view kEdgeIds = "hopd.edge_ids";  // uint64, one an edge

// One an edge, if the relation has weights or times: see kernels/rules/weights.h.
inline constexpr std::string_view kLogWeights = "hopd.log_weights";  // uint32
inline constexpr std::string_view kWeightSums = "hopd.weight_sums";  // uint64
inline constexpr std::string_view kTimes = "hopd.times";  // int64, rising within a column

// A part has a column and attribute rows only for the nodes that it holds: those that it owns or
// has a copy of. Each of its node types has these arrays, but only one of the last two.
inline constexpr std::string_view kRowNodes = "hopd.row_nodes";    // uint32, held nodes
inline constexpr std::string_view kHeld = "hopd.held";             // uint32, 2 for 32 nodes
inline constexpr std::string_view kOwners = "hopd.owners";         // uint8, nodes
inline constexpr std::string_view kRangeEnds = "hopd.range_ends";  // uint32, ranks

// Each relation of a part has these. It has the first only if it lacks kEdgeIds.
inline constexpr std::string_view kFirstEdgeIds = "hopd.first_edge_ids";  // uint64, held nodes
inline constexpr std::string_view kDegrees = "hopd.degrees";              // uint8, targets
inline constexpr std::string_view kHubs = "hopd.hubs";                    // uint32, 2 a hub

// Under the first relation, for the whole graph: uint64, a Share a rank.
inline constexpr std::string_view kShares = "hopd.shares";

// A node type's own ids, if they were mapped: node i's is text[offsets[i], offsets[i + 1]).
inline constexpr std::string_view kIdOffsets = "hopd.id_offsets";  // uint64, nodes + 1
inline constexpr std::string_view kIdText = "hopd.id_text";        // uint8

}  // namespace hopd::protocol
