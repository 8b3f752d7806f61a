#include "kernels/cpu/tree_numbering.h"

#include <algorithm>

namespace hopd::kernels {

void TreeNumbering::number(std::span<std::uint32_t> ids, const Position* targets,
                           std::vector<NodeId>& nodes, std::vector<Position>& trees) {
  constexpr std::size_t kEdgesAhead = 16;
  const std::uint32_t size = slots_for(nodes.size() + ids.size());
  slots_.assign(size, {kNoTreeKey, kNone});
  const auto place_of = [&](TreeKey key) -> Position& {
    std::uint32_t slot = home_slot(key, size);
    while (slots_[slot].key != key && slots_[slot].key != kNoTreeKey) slot = next_slot(slot, size);
    slots_[slot].key = key;
    return slots_[slot].occurrence;
  };
  for (Position i = 0; i < nodes.size(); ++i) place_of(tree_key(trees[i], nodes[i])) = i;

  for (std::size_t i = 0; i < ids.size(); ++i) {
    const std::size_t soon = std::min(i + kEdgesAhead, ids.size() - 1);
    __builtin_prefetch(&slots_[home_slot(tree_key(trees[targets[soon]], ids[soon]), size)]);
    const Position tree = trees[targets[i]];
    Position& place = place_of(tree_key(tree, ids[i]));
    if (place == kNone) {
      place = static_cast<Position>(nodes.size());
      nodes.push_back(ids[i]);
      trees.push_back(tree);
    }
    ids[i] = place;
  }
}

}  // namespace hopd::kernels
