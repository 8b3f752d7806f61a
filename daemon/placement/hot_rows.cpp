#include "daemon/placement/hot_rows.h"

#include <bit>
#include <numeric>

namespace hopd::daemon {
namespace {

using kernels::HeldWord;
using kernels::ReadCount;

std::uint64_t index_bytes(const FarAttribute& far) {
  return kernels::divide_up<std::uint64_t>(far.source.num_rows, 32) * sizeof(HeldWord);
}

std::uint64_t counter_bytes(const FarAttribute& far) {
  return kernels::round_up<std::uint64_t>(far.source.num_rows, 2) * sizeof(ReadCount);
}

PlacedArray make_counters(Device& device, std::uint64_t bytes) {
  constexpr std::uint64_t kZeroBytes = 1 << 20;
  const std::vector<std::byte> zeroes(kZeroBytes);
  return device.copy_in(bytes, [&] {
    const std::span piece = std::span(zeroes).first(std::min(bytes, kZeroBytes));
    bytes -= piece.size();
    return piece;
  });
}

// Chooses the attributes that get a cache, the largest first, and gives them their counters.
std::vector<std::size_t> begin_caches(const BaseGraph& graph, Device& device,
                                      Placement& placement) {
  std::vector<std::size_t> wanting;
  for (const auto& [index, far] : placement.far) {
    if (!placement.attributes[index].list.of_edges) wanting.push_back(index);
  }
  std::ranges::sort(wanting, std::greater(), [&](std::size_t index) {
    return std::pair(graph.manifest().arrays[index].bytes, ~index);
  });
  std::vector<std::size_t> cached;
  std::uint64_t for_tables = placement.room_left() / 2;
  for (const std::size_t index : wanting) {
    FarAttribute& far = placement.far.at(index);
    if (index_bytes(far) > for_tables) continue;
    for_tables -= index_bytes(far);
    cached.push_back(index);
    // A part's placement never changes, so nobody would read its counters.
    if (graph.is_part() || counter_bytes(far) > for_tables) continue;
    far.counters = make_counters(device, counter_bytes(far));
    far.source.reads_by_row = reinterpret_cast<ReadCount*>(far.counters.address);
    for_tables -= far.counters.gpu_bytes;
    placement.gpu_bytes += far.counters.gpu_bytes;
  }
  return cached;
}

PlacedArray copy_marked_rows(const Array& array, std::uint32_t row_bytes,
                             std::span<const HeldWord> index, Device& device,
                             const std::stop_token& stop) try {
  std::vector<std::uint64_t> ids;
  std::vector<std::byte> piece;
  std::size_t word = 0;
  return device.copy_in(std::uint64_t{count_marked(index)} * row_bytes, [&] {
    if (stop.stop_requested()) throw kernels::UnreadableRows("the daemon is stopping.");
    const std::size_t most = kernels::RowSource::rows_a_piece(row_bytes);
    for (ids.clear(); word < index.size() && ids.size() < most; ++word) {
      for (std::uint32_t bits = index[word].bits; bits != 0; bits &= bits - 1)
        ids.push_back(word * 32 + std::countr_zero(bits));
    }
    piece.resize(ids.size() * row_bytes);
    array.read_rows(ids, row_bytes, piece.data());
    return std::span<const std::byte>(piece);
  });
} catch (const kernels::UnreadableRows&) {
  return {};  // The batches that need such rows will say so.
}

std::vector<HeatedRows> heats_of(const BaseGraph& graph, const Placement& placement,
                                 std::span<const std::size_t> attributes) {
  std::vector<HeatedRows> heats;
  for (const std::size_t index : attributes)
    heats.push_back({graph.use_of(index).heat, placement.attributes[index].stored_bytes});
  return heats;
}

}  // namespace

void copy_hot_rows(const BaseGraph& graph, Device& device, Placement& placement,
                   const std::stop_token& stop) {
  std::vector<std::size_t> wanting = begin_caches(graph, device, placement);
  for (const std::size_t index : wanting) {
    // Rows on disk are not worth reading on a guess.
    Heat& heat = graph.use_of(index).heat;
    if (heat.empty() && graph.arrays().at(index).on_disk() == nullptr)
      heat = guess_heat(graph.arrays(), graph.host_view(), graph.manifest().arrays[index].owner);
  }
  // Trainers on the card may have left less than the budget says.
  constexpr int kMostHalvings = 4;
  for (int halvings = 0; !wanting.empty() && halvings <= kMostHalvings; ++halvings) {
    std::uint64_t room = placement.room_left();
    for (const std::size_t index : wanting)
      room -= std::min(room, index_bytes(placement.far.at(index)));
    auto chosen = hottest_rows(heats_of(graph, placement, wanting), room >> halvings);
    std::vector<std::size_t> refused;
    for (std::size_t i = 0; i < wanting.size(); ++i) {
      kernels::AttributeView& view = placement.attributes[wanting[i]];
      if (count_marked(chosen[i]) == 0) continue;
      const std::array copies{copy_whole(device, chosen[i]),
                              copy_marked_rows(graph.arrays().at(wanting[i]), view.stored_bytes,
                                               chosen[i], device, stop)};
      if (!placement.keep_all(copies)) {
        refused.push_back(wanting[i]);
        continue;
      }
      view.hot = {reinterpret_cast<const HeldWord*>(copies[0].address), copies[1].address,
                  count_marked(chosen[i])};
      placement.far.at(wanting[i]).hot_index = std::move(chosen[i]);
    }
    wanting = refused;
  }
}

void collect_reads(const BaseGraph& graph, Device& device, const Placement& placement) {
  for (const auto& [index, far] : placement.far) {
    if (far.counters.address == nullptr) continue;
    std::vector<ReadCount> reads(far.source.num_rows);
    device.drain(far.counters, reads);
    add_reads(graph.use_of(index).heat, reads,
              placement.room / placement.attributes[index].stored_bytes);
  }
}

double gain_from_other_rows(const BaseGraph& graph, const Placement& placement) {
  std::vector<std::size_t> counted;
  std::uint64_t room = placement.room_left();
  for (const auto& [index, far] : placement.far) {
    if (far.counters.address == nullptr) continue;
    counted.push_back(index);
    const kernels::AttributeView& view = placement.attributes[index];
    room += std::uint64_t{view.hot.count} * view.stored_bytes;
    if (far.hot_index.empty()) room -= std::min(room, index_bytes(far));
  }
  const std::vector<HeatedRows> heats = heats_of(graph, placement, counted);
  const auto best = hottest_rows(heats, room);
  double gain = 0;
  double total = 0;
  for (std::size_t i = 0; i < counted.size(); ++i) {
    const auto [heat, row_bytes] = heats[i];
    gain += row_bytes *
            (heat_of(heat, best[i]) - heat_of(heat, placement.far.at(counted[i]).hot_index));
    total += row_bytes * std::accumulate(heat.begin(), heat.end(), 0.0);
  }
  return total > 0 ? gain / total : 0;
}

}  // namespace hopd::daemon
