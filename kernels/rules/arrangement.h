// A job finds its nodes and edges step by step, but its result groups them by *owner*: node type or
// relation. A step's nodes share an owner, as do its edges, so regrouping only moves whole runs.
#pragma once

#include "kernels/rules/frontier.h"

namespace hopd::kernels {

// The nodes of one type, or the edges of one relation.
struct IdList {
  bool of_edges;
  std::uint16_t owner;

  bool operator==(const IdList&) const = default;
};

// The nodes, or the edges, that were found between `mark` - 1 and `mark`: see frontier.h.
struct Run {
  std::uint32_t mark;
  std::uint32_t owner;
  Position start;  // Where the run begins in the result.
  Position from;   // Where the run begins in scratch.
};

// A job's nodes grouped by type, or its edges grouped by relation.
struct Grouping {
  Run* runs;         // Sorted by owner, then by mark.
  Position* bounds;  // Where each owner begins in the result, and where the last ends.
  std::uint32_t num_runs;
  std::uint32_t owners;

  // scratch_of(mark) is that run's place in scratch.
  template <class ScratchOf>
  HOPD_HOST_DEVICE void arrange(ScratchOf scratch_of) const {
    Position end = 0;
    Run* run = runs;
    for (std::uint32_t owner = 0; owner < owners; ++owner) {
      bounds[owner] = end;
      for (; run < runs + num_runs && run->owner == owner; ++run) {
        const Range range = scratch_of(run->mark);
        run->start = end;
        run->from = range.begin;
        end += range.count;
      }
    }
    bounds[owners] = end;
  }

  HOPD_HOST_DEVICE Range group(std::uint32_t owner) const {
    return {bounds[owner], bounds[owner + 1] - bounds[owner]};
  }
};

// Where one element of a result comes from.
struct Origin {
  Range scratch;  // The element and the rest of its run, in scratch.
  Range group;    // All of its owner's elements, in the result.
};

// Borrows its arrays. A plain graph needs only `progress` and `marks`, since nothing moves.
struct Arrangement {
  const Progress* progress;
  std::uint32_t marks;
  bool by_pick;      // Whether a step's edges end at its `pick_end`, and not its `edge_end`.
  Position* shifts;  // By mark: add this to a node's place in scratch for its position in its type.
  Grouping nodes;
  Grouping edges;

  HOPD_HOST_DEVICE bool is_typed() const { return shifts != nullptr; }
  HOPD_HOST_DEVICE Progress total() const { return progress[marks - 1]; }

  // Call this once the last step has merged, and before any of the functions below.
  HOPD_HOST_DEVICE void arrange() const {
    if (!is_typed()) return;
    nodes.arrange([&](std::uint32_t mark) { return Marks{mark - 1, mark}.range(progress); });
    edges.arrange([&](std::uint32_t mark) {
      const Position count = progress[mark].edge_end - progress[mark - 1].edge_end;
      return Range{(by_pick ? progress[mark].pick_end : progress[mark].edge_end) - count, count};
    });
    for (const Run* run = nodes.runs; run < nodes.runs + nodes.num_runs; ++run) {
      shifts[run->mark] = run->start - nodes.bounds[run->owner] - run->from;
    }
  }

  HOPD_HOST_DEVICE Range group(IdList list) const {
    if (is_typed()) return list.of_edges ? edges.group(list.owner) : nodes.group(list.owner);
    return {0, list.of_edges ? total().edge_end : total().node_end};
  }

  HOPD_HOST_DEVICE Origin origin(bool of_edges, Position at) const {
    if (!is_typed()) {
      const Range all = group({of_edges, 0});
      return {{at, all.count - at}, all};
    }
    const Grouping grouping = of_edges ? edges : nodes;
    const std::uint32_t found = last_where(
        grouping.num_runs, [&](std::uint32_t i) { return grouping.runs[i].start <= at; });
    const Run run = grouping.runs[found];
    const Position end = found + 1 < grouping.num_runs ? grouping.runs[found + 1].start
                                                       : grouping.bounds[grouping.owners];
    return {{run.from + (at - run.start), end - at}, grouping.group(run.owner)};
  }

  // The place in scratch of element `index` of the list.
  HOPD_HOST_DEVICE Position scratch_place(IdList list, Position index) const {
    return is_typed() ? origin(list.of_edges, group(list).begin + index).scratch.begin : index;
  }

  // Turns a node's place in scratch into its position among the sample's nodes of its type.
  HOPD_HOST_DEVICE Position position_in_type(Position node) const {
    if (!is_typed()) return node;
    const std::uint32_t before =
        last_where(marks - 1, [&](std::uint32_t i) { return progress[i].node_end <= node; });
    return node + shifts[before + 1];
  }
};

}  // namespace hopd::kernels
