#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <vector>

namespace hopd::import {

// Numbers distinct ids in order of first appearance.
template <class Id>
class IdTable {
 public:
  using Key = std::conditional_t<std::is_integral_v<Id>, Id, std::string_view>;

  std::uint32_t index_of(Key id) { return index_of(id, hash_of(id)); }

  // Looks up two ids at once, so that their cache misses overlap.
  std::pair<std::uint32_t, std::uint32_t> indices_of(Key first, Key second) {
    const std::size_t hash = hash_of(first);
    const std::size_t next_hash = hash_of(second);
    if (!slots_.empty()) {
      const std::uint32_t likely = slots_[next_hash & (slots_.size() - 1)];
      if (likely != kFree) __builtin_prefetch(&ids_[likely]);
    }
    return {index_of(first, hash), index_of(second, next_hash)};
  }

  std::size_t size() const { return ids_.size(); }
  std::vector<Id> take_ids() { return std::move(ids_); }

 private:
  static constexpr std::uint32_t kFree = 0xffffffff;

  // std::hash of an integer is the integer itself, so its bits are mixed here.
  static std::size_t hash_of(Key id) { return std::hash<Key>()(id) * 0x9e3779b97f4a7c15 >> 24; }

  std::uint32_t index_of(Key id, std::size_t hash) {
    if (2 * ids_.size() >= slots_.size()) {
      slots_.assign(std::max<std::size_t>(2 * slots_.size(), 1024), kFree);
      for (std::uint32_t index = 0; index < ids_.size(); ++index)
        slot_for(ids_[index], hash_of(ids_[index])) = index;
    }
    std::uint32_t& slot = slot_for(id, hash);
    if (slot != kFree) return slot;
    ids_.emplace_back(id);
    return slot = static_cast<std::uint32_t>(ids_.size() - 1);
  }

  std::uint32_t& slot_for(Key id, std::size_t hash) {
    const std::size_t mask = slots_.size() - 1;
    std::size_t at = hash & mask;
    while (slots_[at] != kFree && ids_[slots_[at]] != id) at = (at + 1) & mask;
    return slots_[at];
  }

  std::vector<Id> ids_;
  std::vector<std::uint32_t> slots_;  // Open addressing; half the memory of a node-based map.
};

}  // namespace hopd::import
