#include "kernels/cpu/tree_numbering.h"

#include "kernels/cpu/prefetch.h"

namespace hopd::kernels {

inline Position& TreeNumbering::place_of(TreeKey key) {
  const auto size = static_cast<std::uint32_t>(slots_.size());
  std::uint32_t slot = home_slot(key, size);
  while (slots_[slot].key != key && slots_[slot].key != kNoKey) slot = next_slot(slot, size);
  slots_[slot].key = key;
  return slots_[slot].position;
}

void TreeNumbering::reset(std::size_t most) {
  slots_.assign(most + most / 2 + 1, {});
  entered_ = 0;
}

void TreeNumbering::enter(std::span<const NodeId> nodes, const Position* trees, NodeId first) {
  for (const NodeId node : nodes) place_of(tree_key(*trees++, first + node)) = entered_++;
}

void TreeNumbering::number(std::span<std::uint32_t> ids, NodeId first, const Position* targets,
                           std::vector<NodeId>& nodes, std::vector<Position>& trees) {
  constexpr std::size_t kEdgesAhead = 16;
  const auto size = static_cast<std::uint32_t>(slots_.size());
  const auto prefetch = [&](std::size_t i) {
    __builtin_prefetch(&slots_[home_slot(tree_key(trees[targets[i]], first + ids[i]), size)]);
  };
  for_each_prefetched(ids.size(), kEdgesAhead, prefetch, [&](std::size_t i) {
    const Position tree = trees[targets[i]];
    Position& place = place_of(tree_key(tree, first + ids[i]));
    if (place == kNone) {
      place = static_cast<Position>(nodes.size());
      nodes.push_back(ids[i]);
      trees.push_back(tree);
    }
    ids[i] = place;
  });
}

}  // namespace hopd::kernels
