
#include "daemon/graph/hot_rows.h"

#include <numeric>

#include "daemon/graph/hot_columns.h"
#include "daemon/graph/views.h"
#include "kernels/hotness.h"

namespace hopd::daemon {
namespace {

// A guess at a typical sample. The daemon does not know how the graph will be trained on, but the
// ranking of the nodes by hotness depends little on these numbers.
constexpr float kUsualSeeds = 1024;
constexpr std::array<std::uint32_t, 3> kUsualFanouts{15, 10, 5};

constexpr std::size_t kPieceBytes = std::size_t{32} << 20;

}  // namespace

void HotRows::copy(std::span<const std::size_t> pinned, Device& device, Placement& placement) {
  std::map<std::uint32_t, std::vector<std::size_t>> by_type;
  std::uint64_t pinned_bytes = 0;
  for (const std::size_t index : pinned) {
    by_type[arrays_.manifest().arrays[index].owner].push_back(index);
    pinned_bytes += arrays_.at(index).bytes().size();
  }
  const shm::Budget& budget = device.graph_budget();
  std::uint64_t room = budget.limit() - budget.used();
  for (const auto& [type, attributes] : by_type) {
    room -= std::min(room, (rows_of(type) / 32 + 1) * sizeof(kernels::HeldWord));
  }
  // Each type gets the same share of its rows.
  for (const auto& [type, attributes] : by_type) {
    auto count = static_cast<std::uint64_t>(__uint128_t{rows_of(type)} *
                                            std::min(room, pinned_bytes) / pinned_bytes);
    // Trainers on the card may have left less than the budget says.
    while (count > 0 && !copy_hottest(type, count, attributes, device, placement)) count /= 2;
  }
}

std::uint64_t HotRows::rows_of(std::uint32_t type) const {
  return graph_.is_part ? arrays_.manifest().node_types[type].held_nodes
                        : graph_.types[type].num_nodes;
}

// A part cannot follow a sample's hops, and a typed graph does not know its seeds' type. In both
// cases a node's hotness is the number of its stored out-edges.
std::vector<float> HotRows::measure_hotness(std::uint32_t type) const {
  if (!graph_.is_part && graph_.is_plain()) {
    const float chance = std::min(kUsualSeeds / static_cast<float>(graph_.num_nodes()), 1.0F);
    return kernels::hotness_on_cpu(graph_.relations[0].csc, std::vector(graph_.num_nodes(), chance),
                                   kUsualFanouts);
  }
  return edges_from_each(arrays_, graph_, type);
}

// The result is in rising order.
std::vector<kernels::NodeId> HotRows::hottest(std::uint32_t type, std::uint64_t count) {
  std::vector<float>& hotness = hotness_[type];
  if (hotness.empty()) hotness = measure_hotness(type);
  std::vector<kernels::NodeId> nodes(hotness.size());
  std::iota(nodes.begin(), nodes.end(), 0);
  std::ranges::nth_element(nodes, nodes.begin() + static_cast<std::ptrdiff_t>(count),
                           std::greater(), [&](kernels::NodeId node) { return hotness[node]; });
  nodes.resize(count);
  std::ranges::sort(nodes);
  return nodes;
}

// Returns false, and keeps nothing, if the device lacks the room.
bool HotRows::copy_hottest(std::uint32_t type, std::uint64_t count,
                           std::span<const std::size_t> pinned, Device& device,
                           Placement& placement) {
  const std::vector<kernels::NodeId> nodes = hottest(type, count);
  const std::vector<kernels::HeldWord> index = index_of_held(nodes, rows_of(type));
  const auto index_bytes = std::as_bytes(std::span(index));
  std::vector copies{device.copy_in(index_bytes.size(), [&] { return index_bytes; })};
  for (const std::size_t attribute : pinned) {
    const std::uint64_t row_bytes = placement.attributes[attribute].row_bytes;
    std::vector<std::byte> piece;
    auto next = nodes.begin();
    copies.push_back(device.copy_in(count * row_bytes, [&] {
      for (piece.clear(); next != nodes.end() && piece.size() < kPieceBytes; ++next) {
        const std::span row = arrays_.at(attribute).bytes().subspan(*next * row_bytes, row_bytes);
        piece.insert(piece.end(), row.begin(), row.end());
      }
      return std::span<const std::byte>(piece);
    }));
  }
  if (!placement.keep_all(copies)) return false;

  for (std::size_t i = 0; i < pinned.size(); ++i) {
    kernels::AttributeView& view = placement.attributes[pinned[i]];
    view.hot = reinterpret_cast<const kernels::HeldWord*>(copies[0].address);
    view.hot_rows = copies[i + 1].address;
  }
  return true;
}

}  // namespace hopd::daemon
