// How far a job has come, and which of its nodes a step expands.
#pragma once

#include "kernels/rules/types.h"

namespace hopd::kernels {

// A job records its Progress at *marks*: one at its start, one after each type's seeds, and one
// after each step. The nodes between two consecutive marks are of one type.
struct Progress {
  Position node_end;            // Nodes so far.
  Position edge_end;            // Edges so far.
  std::uint64_t edges_wanted;   // What the step asked for, whether or not it had the capacity.
  std::uint64_t scores_wanted;  // The summed degrees of the targets that are picked by score.
  Position pick_end;            // Where the step's picks, edges and gaps alike, end in scratch.
};

// What a step may take, in memory and in time. One that wants more overflows: it keeps no edge.
struct Capacity {
  Position edges;
  std::uint64_t scores;

  HOPD_HOST_DEVICE constexpr bool holds(const Progress& step) const {
    return step.edges_wanted <= edges && step.scores_wanted <= scores;
  }
};

struct Range {
  Position begin;
  Position count;
};

// The nodes that were found between two marks.
struct Marks {
  std::uint32_t from;
  std::uint32_t to;

  HOPD_HOST_DEVICE constexpr Range range(const Progress* progress) const {
    return {progress[from].node_end, progress[to].node_end - progress[from].node_end};
  }
};

}  // namespace hopd::kernels
