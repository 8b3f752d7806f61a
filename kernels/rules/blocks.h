// A sample as blocks: for each hop and relation, the edges that one layer of a model reads, as CSC.
// A result lists a relation's edges by target, and a type's nodes by hop. So a block's edges are a
// range of the relation's edges, and its targets and sources are each a prefix of a type's nodes.
#pragma once

#include "kernels/rules/arrangement.h"

namespace hopd::kernels {

// The length that several arrays share: a type's nodes up to some hop, or a block's edges.
struct Extent {
  Position least = kNone;  // The room to pad it to, or kNone for no padding.
  Position begin = 0;      // For edges: their start among all edges, listed relation by relation.
  Position count = 0;
  Position room = 0;
};

// The padded size for `count`. Past `least` it grows by 50% at a time, so that few sizes occur.
HOPD_HOST_DEVICE constexpr Position room_for(Position count, Position least) {
  constexpr std::uint64_t kSmallestStep = 64;
  if (least == kNone) return count;
  std::uint64_t room = least;
  while (room < count) room = round_up(room + room / 2 + 1, kSmallestStep);
  return static_cast<Position>(room < kMaxJobSize ? room : kMaxJobSize);
}

// The values match those in wire.fbs. Padding is zero unless noted here.
enum class BlockPart : std::uint8_t {
  node,       // int64 ids. Padding repeats the first id, so a lookup touches no other row.
  tree,       // int64.
  node_rows,  // An attribute's rows.
  features,   // See features.h.
  offsets,    // int32, as are `sources` and the transposes. Padded targets have no edges.
  sources,
  transposed_offsets,  // The same edges, stably sorted by source.
  transposed_targets,
  transposed_edges,  // Each transposed edge's place in `sources`.
  edge,              // int64 ids.
  edge_rows,
};

struct BlockArray {
  BlockPart part;
  std::uint32_t owner;  // A node type, or a relation.
  std::uint32_t hop;
  std::uint32_t extent;
  std::uint32_t row_bytes;
  std::uint32_t index = 0;  // The place of its attribute, or of its transpose, among the job's.
  std::uint64_t place = 0;  // In bytes.

  HOPD_HOST_DEVICE Position rows(const Extent* extents) const {
    const bool has_end = part == BlockPart::offsets || part == BlockPart::transposed_offsets;
    return extents[extent].room + (has_end ? 1 : 0);
  }
};

// Whose nodes and edges were found just before a mark. Level 0 is the seeds, and h + 1 is hop h.
struct MarkOwner {
  std::uint32_t level;
  std::uint32_t type;
  std::uint32_t relation;
};

// Where each array of a job's blocks lies in its result. It borrows from a BlockPlan.
struct BlockLayout {
  static constexpr std::uint64_t kAlignment = 256;
  static constexpr std::uint64_t kPastAnyMemory = std::uint64_t{1} << 62;

  const MarkOwner* owners;
  Extent* extents;  // For nodes by level and type, and then for edges by hop and relation.
  BlockArray* arrays;
  std::uint64_t* bytes;  // The size of the whole result.
  std::uint32_t hops;
  std::uint32_t types;
  std::uint32_t relations;
  std::uint32_t num_arrays;
  bool has_earlier_hops;  // Whether a block includes earlier hops' edges, for Frontier::newest.

  HOPD_HOST_DEVICE std::uint32_t of_nodes(std::uint32_t level, std::uint32_t type) const {
    return level * types + type;
  }
  HOPD_HOST_DEVICE std::uint32_t of_edges(std::uint32_t hop, std::uint32_t relation) const {
    return (hops + 1) * types + hop * relations + relation;
  }
  HOPD_HOST_DEVICE Extent edges_of(const BlockArray& array) const {
    return extents[of_edges(array.hop, array.owner)];
  }

  // Fills in the extents and the arrays' places. The places depend only on the padded sizes.
  HOPD_HOST_DEVICE void place(const Arrangement& arranged) const {
    count_each_level(arranged);
    for (std::uint32_t i = 0; i < of_edges(0, 0); ++i) {
      const Extent before = i >= types ? extents[i - types] : Extent{};
      extents[i].count += before.count;
      const Position room = room_for(extents[i].count, extents[i].least);
      extents[i].room = room > before.room ? room : before.room;
    }
    for (std::uint32_t relation = 0; relation < relations; ++relation) {
      const Position first = arranged.group({true, static_cast<std::uint16_t>(relation)}).begin;
      Position end = first;
      for (std::uint32_t hop = 0; hop < hops; ++hop) {
        Extent& edges = extents[of_edges(hop, relation)];
        edges.begin = has_earlier_hops ? first : end;
        end += edges.count;
        edges.count = end - edges.begin;
        edges.room = room_for(edges.count, edges.least);
      }
    }
    std::uint64_t end = 0;
    for (BlockArray* array = arrays; array < arrays + num_arrays; ++array) {
      array->place = end;
      end += round_up(std::uint64_t{array->rows(extents)} * array->row_bytes, kAlignment);
      if (end > kPastAnyMemory) end = kPastAnyMemory;
    }
    *bytes = end;
  }

 private:
  HOPD_HOST_DEVICE void count_each_level(const Arrangement& arranged) const {
    for (std::uint32_t i = 0; i < of_edges(hops, 0); ++i) extents[i].count = 0;
    for (std::uint32_t mark = 1; mark < arranged.marks; ++mark) {
      const MarkOwner owner = owners[mark];
      const Progress* const after = arranged.progress + mark;
      extents[of_nodes(owner.level, owner.type)].count += after->node_end - after[-1].node_end;
      if (owner.level == 0) continue;
      extents[of_edges(owner.level - 1, owner.relation)].count +=
          after->edge_end - after[-1].edge_end;
    }
  }
};

}  // namespace hopd::kernels
