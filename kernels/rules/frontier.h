// How far a job has come, and which of its nodes the next hop expands.
#pragma once

#include "kernels/rules/types.h"

namespace hopd::kernels {

enum class Frontier : std::uint8_t { newest, all };

// A job has one of these for its seeds, then one for each hop.
struct Progress {
  Position node_end;           // Nodes so far.
  Position edge_end;           // Edges so far.
  std::uint64_t edges_wanted;  // What the hop drew. If over its capacity, it kept none of them.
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
