// How far a job has come, and which of its nodes the next hop expands.
#pragma once

#include "kernels/rules/types.h"

namespace hopd::kernels {

enum class Frontier : std::uint8_t { newest, all };

// A job has one of these for its seeds, then one for each hop.
struct Progress {
  Position node_end;            // Nodes so far.
  Position edge_end;            // Edges so far.
  std::uint64_t edges_wanted;   // What the hop asked for, whether or not it had the capacity.
  std::uint64_t scores_wanted;  // Likewise: the summed degrees of the rows picked by their scores.
  Position pick_end;            // On a GPU: edges and gaps so far.
};

// What a hop may take, in memory and in time. One that wants more overflows: it keeps no edge.
struct Capacity {
  Position edges;
  std::uint64_t scores;

  HOPD_HOST_DEVICE constexpr bool holds(const Progress& hop) const {
    return hop.edges_wanted <= edges && hop.scores_wanted <= scores;
  }
};

struct Rows {
  Position begin;
  Position count;
};

// The positions that `hop` expands. Reads progress[0] to progress[hop].
HOPD_HOST_DEVICE constexpr Rows frontier_rows(Frontier rule, const Progress* progress,
                                              std::uint32_t hop) {
  const Position begin = rule == Frontier::all || hop == 0 ? 0 : progress[hop - 1].node_end;
  return {begin, progress[hop].node_end - begin};
}

}  // namespace hopd::kernels
