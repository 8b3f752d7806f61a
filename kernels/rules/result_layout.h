#pragma once

#include "kernels/rules/frontier.h"
#include "kernels/rules/types.h"

namespace hopd::kernels {

// Where a sample's arrays lie in its result, in int64 elements. `col` directly follows `row`, so
// that together they are a [2, E] edge index. The others start on 256 bytes, as cudaMalloc's do.
struct ResultLayout {
  std::uint64_t row;
  std::uint64_t col;
  std::uint64_t edge;
  std::uint64_t node;
  std::uint64_t end;

  HOPD_HOST_DEVICE constexpr std::uint64_t bytes() const { return end * sizeof(std::int64_t); }
};

HOPD_HOST_DEVICE constexpr ResultLayout result_layout(std::uint64_t nodes, std::uint64_t edges,
                                                      bool edge_ids) {
  constexpr std::uint64_t kAlignment = 256 / sizeof(std::int64_t);
  const std::uint64_t edge = round_up(2 * edges, kAlignment);
  const std::uint64_t node = edge + (edge_ids ? round_up(edges, kAlignment) : 0);
  return {.row = 0, .col = edges, .edge = edge, .node = node, .end = node + nodes};
}

HOPD_HOST_DEVICE constexpr ResultLayout result_layout(Progress total, bool edge_ids) {
  return result_layout(total.node_end, total.edge_end, edge_ids);
}

}  // namespace hopd::kernels
