// How much each row of an attribute is used, and so which rows deserve a GPU's memory.
#pragma once

#include "daemon/graph/arrays.h"
#include "kernels/plan/graph_view.h"

namespace hopd::daemon {

// A row's heat is about how often it was read of late.
using Heat = std::vector<float>;

// This outlives the attribute's placements. Only the placer uses `heat`, which may be empty.
struct AttributeUse {
  kernels::RowCounts counts;
  Heat heat;
};

// A guess for the nodes of `type`, which a few batches of real reads outweigh.
Heat guess_heat(const GraphArrays& arrays, const kernels::GraphView& graph, std::uint32_t type);

// Adds the latest reads. Once there are plenty for choosing `cached` rows, older ones fade.
void add_reads(Heat& heat, std::span<const kernels::ReadCount> reads, std::uint64_t cached);

struct HeatedRows {
  std::span<const float> heat;
  std::uint32_t row_bytes;
};

// For each attribute, an index of the hottest rows of all that fit in `room`. No row without heat
// is among them.
std::vector<std::vector<kernels::HeldWord>> hottest_rows(std::span<const HeatedRows> attributes,
                                                         std::uint64_t room);

std::uint32_t count_marked(std::span<const kernels::HeldWord> index);

// The heat of the rows that `index` marks.
double heat_of(std::span<const float> heat, std::span<const kernels::HeldWord> index);

}  // namespace hopd::daemon
