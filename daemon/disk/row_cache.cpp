#include "daemon/disk/row_cache.h"

#include <algorithm>
#include <cstring>

#include "kernels/rules/types.h"

namespace hopd::daemon {

using kernels::kNone;

RowCache::RowCache(std::uint64_t num_rows, std::uint32_t row_bytes)
    : num_rows_(num_rows),
      row_bytes_(row_bytes),
      chunk_slots_(static_cast<std::uint32_t>(
          std::min<std::uint64_t>(num_rows / 64, (32U << 20) / row_bytes) + 1)) {}

std::byte* RowCache::row_in(std::uint32_t slot) {
  return chunks_[slot / chunk_slots_].rows.data() + std::size_t{slot % chunk_slots_} * row_bytes_;
}

std::uint64_t& RowCache::id_in(std::uint32_t slot) {
  return chunks_[slot / chunk_slots_].ids[slot % chunk_slots_];
}

std::uint64_t RowCache::memory_for(std::uint64_t chunks) const {
  if (chunks == 0) return 0;
  return num_rows_ * (sizeof(std::uint32_t) + 1) +
         chunks * chunk_slots_ * (row_bytes_ + sizeof(std::uint64_t));
}

// All counts are halved now and then, so that rows which were popular long ago give way. That is
// seldom enough for the rows at the cache's margin to be told apart, and for the pass to cost
// little.
void RowCache::count_use(std::uint64_t id) {
  constexpr std::uint64_t kUsesASlot = 48;
  if (uses_[id] < UINT8_MAX) ++uses_[id];
  if (++uses_since_halving_ < std::max(kUsesASlot * filled_, num_rows_)) return;
  uses_since_halving_ = 0;
  for (std::uint8_t& each : uses_) each /= 2;
}

std::vector<std::uint32_t> RowCache::look_up(std::span<const std::uint64_t> ids, std::byte* rows) {
  const std::lock_guard lock(mutex_);
  std::vector<std::uint32_t> missing;
  for (std::uint32_t place = 0; place < ids.size(); ++place) {
    const std::uint32_t slot = slots_.empty() ? kNone : slots_[ids[place]];
    if (slot == kNone) {
      missing.push_back(place);
      continue;
    }
    count_use(ids[place]);
    std::memcpy(rows + std::size_t{place} * row_bytes_, row_in(slot), row_bytes_);
  }
  return missing;
}

bool RowCache::grow() try {
  const std::uint64_t chunks = chunks_.size() + 1;
  if (memory_for(chunks) > limit_ || chunks * chunk_slots_ >= kNone) return false;
  Chunk chunk{std::vector<std::byte>(std::size_t{chunk_slots_} * row_bytes_),
              std::vector<std::uint64_t>(chunk_slots_)};
  uses_.resize(num_rows_);
  slots_.resize(num_rows_, kNone);
  chunks_.push_back(std::move(chunk));
  memory_ = memory_for(chunks);
  return true;
} catch (const std::bad_alloc&) {
  limit_ = memory_;
  return false;
}

// Returns a free slot, or one whose row is used less than `id`, or kNone. Only the next slot in
// turn is considered, so a row that deserves its place may have to come a few times to get it.
std::uint32_t RowCache::slot_for(std::uint64_t id) {
  if (filled_ < chunks_.size() * chunk_slots_ || grow())
    return static_cast<std::uint32_t>(filled_++);
  hand_ = static_cast<std::uint32_t>((hand_ + 1) % filled_);
  if (uses_[id_in(hand_)] >= uses_[id]) return kNone;
  slots_[id_in(hand_)] = kNone;
  return hand_;
}

void RowCache::offer(std::span<const std::uint64_t> ids, std::span<const std::uint32_t> places,
                     const std::byte* rows) {
  const std::lock_guard lock(mutex_);
  if (chunks_.empty() && !grow()) return;
  for (const std::uint32_t place : places) {
    const std::uint64_t id = ids[place];
    count_use(id);
    const std::uint32_t slot = slots_[id] == kNone ? slot_for(id) : kNone;
    if (slot == kNone) continue;
    slots_[id] = slot;
    id_in(slot) = id;
    std::memcpy(row_in(slot), rows + std::size_t{place} * row_bytes_, row_bytes_);
  }
}

void RowCache::set_limit(std::uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  limit_ = bytes;
  for (; memory_for(chunks_.size()) > limit_; chunks_.pop_back()) {
    while (filled_ > (chunks_.size() - 1) * chunk_slots_)
      slots_[id_in(static_cast<std::uint32_t>(--filled_))] = kNone;
  }
  memory_ = memory_for(chunks_.size());
  if (!chunks_.empty()) return;
  slots_ = std::vector<std::uint32_t>();
  uses_ = std::vector<std::uint8_t>();
}

}  // namespace hopd::daemon
