#include "daemon/load/block_filler.h"

#include <algorithm>

#include "daemon/device/parallel.h"

namespace hopd::daemon {
namespace {

// Until its block is sorted, an edge keeps its column within the block in the high bits of its id.
constexpr int kIdBits = 44;
constexpr std::uint64_t kIdMask = (std::uint64_t{1} << kIdBits) - 1;

// Aims at few enough blocks for the cache to hold the write position of each.
std::uint64_t usual_block_edges(const CscArrays& csc) {
  constexpr std::uint64_t kLeastEdges = 1 << 15;
  constexpr std::uint64_t kBlocks = 1024;
  return std::max<std::uint64_t>(kLeastEdges, csc.sources.size() / kBlocks);
}

int block_bits_for(const CscArrays& csc) {
  const std::uint64_t blocks = csc.sources.size() / usual_block_edges(csc) + 1;
  return std::min(static_cast<int>(std::bit_width(csc.offsets.size() / blocks)), 64 - kIdBits);
}

std::vector<std::uint64_t> block_starts(const CscArrays& csc, int block_bits) {
  std::vector<std::uint64_t> starts;
  for (std::size_t column = 0; column + 1 < csc.offsets.size(); column += 1U << block_bits)
    starts.push_back(csc.offsets[column]);
  starts.push_back(csc.offsets.back());
  return starts;
}

CscArrays with_offsets(CscArrays csc, std::span<std::uint64_t> offsets) {
  csc.offsets = offsets;
  return csc;
}

// Moves one block's edges to their columns. `block.offsets` covers only that block.
void sort_block(const CscArrays& block) {
  const auto copy_of = [&]<class T>(std::span<T> all) {
    if (all.empty()) return std::vector<T>();
    return std::vector<T>(all.data() + block.offsets.front(), all.data() + block.offsets.back());
  };
  const std::vector sources = copy_of(block.sources);
  const std::vector ids = copy_of(block.edge_ids);
  const std::vector weights = copy_of(block.weight_sums);
  const std::vector times = copy_of(block.times);
  ColumnFiller columns(block, {});
  for (std::size_t i = 0; i < ids.size(); ++i) {
    columns.append({.source = sources[i],
                    .id = ids[i] & kIdMask,
                    .weight_bits = weights.empty() ? 0 : weights[i],
                    .time = times.empty() ? 0 : times[i]},
                   static_cast<std::uint32_t>(ids[i] >> kIdBits));
  }
}

}  // namespace

BlockFiller::BlockFiller(CscArrays arrays, std::vector<std::uint64_t> spare)
    : arrays_(arrays),
      block_bits_(block_bits_for(arrays)),
      // Edges that need no ids come in column order.
      most_staged_(arrays.edge_ids.empty() ? 0 : 16 * usual_block_edges(arrays)),
      starts_(block_starts(arrays, block_bits_)),
      blocks_(with_offsets(arrays, starts_), {}),
      columns_(arrays, std::move(spare)) {}

void BlockFiller::append(const EdgePiece& piece) {
  require_as_planned(piece.first_id + piece.targets.size() <= kIdMask);
  piece.for_each_stored([this](StoredEdge edge) {
    const std::uint32_t block = edge.target >> block_bits_;
    if (is_staged(block)) {
      edge.id |= std::uint64_t{edge.target - (block << block_bits_)} << kIdBits;
      const std::uint64_t entry = blocks_.append(edge, block);
      // There are too many write positions for the hardware prefetcher to follow.
      const std::uint64_t soon = std::min<std::uint64_t>(entry + 16, arrays_.sources.size());
      __builtin_prefetch(arrays_.sources.data() + soon, 1, 2);
      __builtin_prefetch(arrays_.edge_ids.data() + soon, 1, 2);
    } else if (columns_.append(edge, edge.target) != edge.id && !columns_.stores_ids()) {
      require_as_planned(false);
    }
  });
}

void BlockFiller::finish() {
  require_as_planned(blocks_.size() + columns_.size() == arrays_.sources.size());
  for_each_in_parallel(starts_.size() - 1, [this](std::size_t block) {
    if (!is_staged(block) || starts_[block] == starts_[block + 1]) return;
    const std::span offsets = arrays_.offsets.subspan(block << block_bits_);
    const std::size_t columns = std::min(offsets.size() - 1, std::size_t{1} << block_bits_);
    sort_block(with_offsets(arrays_, offsets.first(columns + 1)));
  });
}

}  // namespace hopd::daemon
