// A graph's arrays as the kernels and the builders see them, whether it is whole or a part.
#pragma once

#include <functional>

#include "daemon/graph/arrays.h"
#include "kernels/plan/graph_view.h"

namespace hopd::daemon {

// One relation's arrays, borrowed and writable.
struct CscArrays {
  std::span<std::uint64_t> offsets;
  std::span<std::uint32_t> sources;
  std::span<std::uint64_t> edge_ids;  // Empty if the ids follow from the order.

  // Empty without weights or times. Until `settle_columns`, a sum holds the bits of one weight.
  std::span<std::uint32_t> log_weights;
  std::span<std::uint64_t> weight_sums;
  std::span<std::int64_t> times;
};

CscArrays csc_of(const GraphArrays& arrays, std::uint32_t relation);

// The view finds each array at address_of(entry). By default it reads host memory.
using AddressOf = std::function<const std::byte*(const ArrayEntry&)>;
kernels::GraphView view_of(const GraphArrays& arrays, const AddressOf& address_of = {});

// Builds the bitmap in which kernels::place_among finds `nodes`, which must be in rising order.
std::vector<kernels::HeldWord> index_of_held(std::span<const kernels::NodeId> nodes,
                                             std::uint64_t num_nodes);

// Counts the stored out-edges of each node of `type`; in a part, of each node that the part holds.
std::vector<float> edges_from_each(const GraphArrays& arrays, const kernels::GraphView& graph,
                                   std::uint32_t type);

}  // namespace hopd::daemon
