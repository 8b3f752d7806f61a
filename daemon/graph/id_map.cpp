#include "daemon/graph/id_map.h"

#include <xxhash.h>

#include <algorithm>
#include <random>

#include "kernels/cpu/prefetch.h"
#include "libclient/protocol/attributes.h"

namespace hopd::daemon {

using kernels::kNone;
using kernels::NodeId;

IdMap::IdMap(const GraphArrays& arrays, std::uint32_t type)
    : offsets_(arrays.array<const std::uint64_t>(protocol::kIdOffsets, Domain::node, type)),
      text_(arrays.array<const char>(protocol::kIdText, Domain::node, type)),
      holes_(arrays.array<const NodeId>(protocol::kUnusedIds, Domain::node, type)) {}

// Ids come from outside, so nobody may know which of them collide.
std::size_t IdMap::first_slot(std::string_view id) const {
  static const std::uint64_t seed = std::random_device()();
  return static_cast<std::size_t>(
      (__uint128_t{XXH3_64bits_withSeed(id.data(), id.size(), seed)} * slots_.size()) >> 64);
}

void IdMap::build_index() {
  std::call_once(index_once_, [this] {
    constexpr std::size_t kIdsAhead = 32;
    slots_.assign(stored() + stored() / 2 + 1, kNone);
    const auto home = [this](std::size_t node) {
      return first_slot(id_of(static_cast<NodeId>(node)));
    };
    kernels::for_each_prefetched(
        stored(), kIdsAhead, [&](std::size_t node) { __builtin_prefetch(&slots_[home(node)]); },
        [&](std::size_t node) {
          if (std::ranges::binary_search(holes_, node)) return;
          std::size_t slot = home(node);
          while (slots_[slot] != kNone) slot = (slot + 1) % slots_.size();
          slots_[slot] = static_cast<NodeId>(node);
        });
    has_index_ = true;
  });
}

NodeId IdMap::find(std::string_view id, std::uint64_t num_nodes, std::span<const NodeId> holes) {
  build_index();
  const auto exists = [&](NodeId node) {
    return node < num_nodes && !std::ranges::binary_search(holes, node);
  };
  for (std::size_t slot = first_slot(id); slots_[slot] != kNone;
       slot = (slot + 1) % slots_.size()) {
    if (id_of(slots_[slot]) == id && exists(slots_[slot])) return slots_[slot];
  }
  const std::lock_guard lock(mutex_);
  for (auto [each, end] = added_nodes_.equal_range(id); each != end; ++each) {
    if (exists(each->second)) return each->second;
  }
  return kNone;
}

std::string_view IdMap::id_of(NodeId node) const {
  if (node < stored())
    return {text_.data() + offsets_[node], offsets_[node + std::size_t{1}] - offsets_[node]};
  const std::lock_guard lock(mutex_);
  return added_[node - stored()];
}

void IdMap::add(std::string_view id) {
  const std::lock_guard lock(mutex_);
  const auto node = static_cast<NodeId>(stored() + added_.size());
  added_nodes_.emplace(added_.emplace_back(id), node);
}

void IdMap::cut_to(std::uint64_t num_nodes) {
  const std::lock_guard lock(mutex_);
  for (; stored() + added_.size() > num_nodes; added_.pop_back()) {
    auto [each, end] = added_nodes_.equal_range(added_.back());
    while (each != end && each->second != stored() + added_.size() - 1) ++each;
    if (each != end) added_nodes_.erase(each);
  }
}

}  // namespace hopd::daemon
