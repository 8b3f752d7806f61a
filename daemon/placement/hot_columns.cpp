#include "daemon/placement/hot_columns.h"

#include <algorithm>
#include <numeric>

#include "daemon/graph/views.h"

namespace hopd::daemon {
namespace {

using kernels::NodeId;

// A guess at one hop of a typical sample. The ranking of the columns depends little on it.
constexpr float kUsualTargets = 130'000;
constexpr float kUsualFanout = 5;
// The number of sources that a GPU gets in one read of host memory.
constexpr float kSourcesARead = 32;

constexpr std::size_t kPieceBytes = std::size_t{32} << 20;

// Copies values_of(node) for each node in turn into one array of `size` bytes.
template <class ValuesOf>
PlacedArray copy_each(Device& device, std::span<const NodeId> nodes, std::uint64_t size,
                      ValuesOf values_of) {
  std::vector<std::byte> piece;
  auto next = nodes.begin();
  return device.copy_in(size, [&] {
    for (piece.clear(); next != nodes.end() && piece.size() < kPieceBytes; ++next) {
      const std::span bytes = std::as_bytes(values_of(*next));
      piece.insert(piece.end(), bytes.begin(), bytes.end());
    }
    return std::span<const std::byte>(piece);
  });
}

std::uint64_t degree_of(CscArrays csc, NodeId column) {
  return csc.offsets[column + std::size_t{1}] - csc.offsets[column];
}

std::uint64_t bytes_of_copy(std::uint64_t degree) {
  return degree * sizeof(NodeId) + sizeof(kernels::EdgeOffset);
}

// Sorts columns by the host reads that a copy spares per byte. `worth` starts as out-degrees.
std::vector<NodeId> rank_columns(CscArrays csc, std::vector<float> worth) {
  const auto edges = static_cast<float>(std::accumulate(worth.begin(), worth.end(), 1.0));
  std::vector<NodeId> columns;
  for (NodeId column = 0; column < worth.size(); ++column) {
    const std::uint64_t degree = degree_of(csc, column);
    if (degree == 0) continue;
    const float visits = (worth[column] + 1) * kUsualTargets / edges;
    const float spans = 1 + static_cast<float>(degree) / kSourcesARead;
    const float reads = spans * kUsualFanout / (spans + kUsualFanout - 1);
    worth[column] = visits / (1 + visits / 2) * reads / static_cast<float>(bytes_of_copy(degree));
    columns.push_back(column);
  }
  std::ranges::sort(columns, std::greater(), [&](NodeId column) { return worth[column]; });
  return columns;
}

// The result is in rising order.
std::vector<NodeId> best_within(CscArrays csc, std::span<const NodeId> ranked, std::uint64_t room) {
  std::vector<NodeId> chosen;
  for (const NodeId column : ranked) {
    const std::uint64_t bytes = bytes_of_copy(degree_of(csc, column));
    if (bytes > room) continue;
    room -= bytes;
    chosen.push_back(column);
  }
  std::ranges::sort(chosen);
  return chosen;
}

// Returns false, and keeps nothing, if the device lacks the room.
bool copy_columns(CscArrays csc, std::span<const NodeId> columns, Device& device,
                  Placement& placement, kernels::HotColumns& hot) {
  const std::vector<kernels::HeldWord> index = index_of_held(columns, csc.offsets.size() - 1);
  std::vector<kernels::EdgeOffset> shifts;
  std::uint64_t sources = 0;
  for (const NodeId column : columns) {
    shifts.push_back(csc.offsets[column] - sources);
    sources += degree_of(csc, column);
  }
  const auto sources_of = [&](NodeId column) {
    return csc.sources.subspan(csc.offsets[column], degree_of(csc, column));
  };
  const std::array copies{copy_whole(device, index), copy_whole(device, shifts),
                          copy_each(device, columns, sources * sizeof(NodeId), sources_of)};
  if (!placement.keep_all(copies)) return false;
  hot = {reinterpret_cast<const kernels::HeldWord*>(copies[0].address),
         reinterpret_cast<const kernels::EdgeOffset*>(copies[1].address),
         reinterpret_cast<const NodeId*>(copies[2].address)};
  return true;
}

}  // namespace

void copy_hot_columns(const GraphArrays& arrays, const kernels::GraphView& graph,
                      std::span<const std::uint32_t> pinned, Device& device, Placement& placement) {
  const std::uint64_t left = placement.room_left();
  std::uint64_t sources = 0;
  for (const std::uint32_t relation : pinned) sources += csc_of(arrays, relation).sources.size();
  for (const std::uint32_t relation : pinned) {
    const CscArrays csc = csc_of(arrays, relation);
    const auto share = static_cast<std::uint64_t>(__uint128_t{left} * csc.sources.size() / sources);
    const std::uint64_t index_bytes = (csc.offsets.size() / 32 + 1) * sizeof(kernels::HeldWord);
    if (share <= 2 * index_bytes) continue;
    const std::vector<NodeId> ranked =
        rank_columns(csc, edges_from_each(arrays, graph, graph.relations[relation].target_type));
    // Trainers on the card may have left less than the budget says.
    for (std::uint64_t room = share - index_bytes;; room /= 2) {
      const std::vector<NodeId> columns = best_within(csc, ranked, room);
      if (columns.empty() ||
          copy_columns(csc, columns, device, placement, placement.view.relations[relation].csc.hot))
        break;
    }
  }
}

}  // namespace hopd::daemon
