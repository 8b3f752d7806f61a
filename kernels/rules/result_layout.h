#pragma once

#include "kernels/rules/attribute.h"

namespace hopd::kernels {

inline constexpr std::uint64_t kResultAlignment = 256 / sizeof(std::int64_t);

// Where a sample's arrays lie in its result, in int64 elements. Each starts on 256 bytes, as
// cudaMalloc's do, and holds one type or relation after another.
struct ResultLayout {
  std::uint64_t edge;
  std::uint64_t node;
  std::uint64_t batch;
  std::uint64_t end;

  // A relation's `col` directly follows its `row`, so that together they are a [2, E] edge index.
  HOPD_HOST_DEVICE static constexpr std::uint64_t row(Range edges) { return 2UL * edges.begin; }
  HOPD_HOST_DEVICE static constexpr std::uint64_t col(Range edges) {
    return row(edges) + edges.count;
  }
};

// The arrays that not every result has.
struct Extras {
  bool edge_ids;
  bool batch;
};

HOPD_HOST_DEVICE constexpr ResultLayout result_layout(Progress total, Extras extras) {
  const std::uint64_t edges = total.edge_end;
  const std::uint64_t nodes = total.node_end;
  const std::uint64_t edge = round_up(2 * edges, kResultAlignment);
  const std::uint64_t node = edge + (extras.edge_ids ? round_up(edges, kResultAlignment) : 0);
  const std::uint64_t batch = node + (extras.batch ? round_up(nodes, kResultAlignment) : 0);
  return {.edge = edge, .node = node, .batch = batch, .end = batch + nodes};
}

// Where attribute `index` starts, after the other arrays. Past the last, it is the result's end.
HOPD_HOST_DEVICE inline std::uint64_t attribute_start(ResultLayout layout,
                                                      const Arrangement& arranged,
                                                      const AttributeView* attributes,
                                                      std::size_t index) {
  std::uint64_t start = round_up(layout.end, kResultAlignment);
  for (std::size_t i = 0; i < index; ++i) {
    const std::uint64_t bytes =
        std::uint64_t{arranged.group(attributes[i].list).count} * attributes[i].row_bytes;
    start += round_up(divide_up<std::uint64_t>(bytes, sizeof(std::int64_t)), kResultAlignment);
  }
  return start;
}

}  // namespace hopd::kernels
