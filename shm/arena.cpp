#include "shm/arena.h"

#include <algorithm>
#include <new>

namespace hopd::shm {
namespace {

// Chunks double up to this size, so that there are few to map and little is unused in the last.
constexpr std::uint64_t kLargestGrowth = std::uint64_t{256} << 20;

std::uint64_t round_up(std::uint64_t value, std::uint64_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

// Small slots avoid chunks made for far larger ones, which they could keep from being freed.
bool suits(std::uint64_t made_for, std::uint64_t slot) {
  return made_for <= std::max(16 * slot, Arena::kChunkGranule);
}

}  // namespace

void Slot::shrink(std::uint64_t bytes) {
  const std::uint64_t kept = round_up(bytes, Arena::kSlotGranule);
  if (!arena_ || kept >= place_.size) return;
  arena_->release(place_.chunk, place_.offset + kept, place_.size - kept);
  place_.size = kept;
}

Arena::Arena(MakeChunk make_chunk, std::uint64_t quota, Budget& budget,
             std::function<void()> reclaim)
    : make_chunk_(std::move(make_chunk)),
      quota_(quota),
      budget_(budget),
      reclaim_(std::move(reclaim)) {}

std::variant<Slot, Shortage> Arena::allocate(std::uint64_t bytes, Need need) {
  if (bytes == 0) return Slot();
  bytes = round_up(bytes, kSlotGranule);
  if (need == Need::ahead && held_bytes() + bytes > quota_ahead()) return Shortage::quota;
  // Another thread may retire a new chunk before it is used.
  for (std::optional<Shortage> shortage;; shortage = make_room(bytes, need)) {
    if (const auto place = take_gap(bytes, shortage.has_value())) {
      return Slot(shared_from_this(), *place);
    }
    if (shortage) return *shortage;
  }
}

std::optional<Shortage> Arena::make_room(std::uint64_t bytes, Need need) {
  std::optional<Shortage> shortage = grow(bytes, need);
  if (!shortage || need == Need::ahead) return shortage;
  retire_unused_since(Clock::time_point::max());
  shortage = grow(bytes, need);
  if (shortage != Shortage::budget) return shortage;
  reclaim_();
  return grow(bytes, need);
}

std::uint64_t Arena::bytes_suiting(std::uint64_t slot) const {
  const std::lock_guard lock(mutex_);
  std::uint64_t bytes = 0;
  for (const auto& [id, chunk] : chunks_) {
    bytes += suits(chunk.made_for, slot) ? chunk.memory->size : 0;
  }
  return bytes;
}

std::optional<SlotPlace> Arena::take_gap(std::uint64_t bytes, bool any_chunk) {
  const std::lock_guard lock(mutex_);
  for (auto& [id, chunk] : chunks_) {
    if (!any_chunk && !suits(chunk.made_for, bytes)) continue;
    const auto gap =
        std::ranges::find_if(chunk.gaps, [&](auto each) { return each.second >= bytes; });
    if (gap == chunk.gaps.end()) continue;
    const auto [offset, size] = *gap;
    chunk.gaps.erase(gap);
    if (size > bytes) chunk.gaps.emplace(offset + bytes, size - bytes);
    held_bytes_ += bytes;
    return SlotPlace{id, offset, bytes, chunk.memory->address + offset};
  }
  return std::nullopt;
}

// Making a chunk takes milliseconds, so `mutex_` is not held meanwhile.
std::optional<Shortage> Arena::grow(std::uint64_t bytes, Need need) {
  const std::lock_guard growing(growing_);
  const std::uint64_t owned = chunk_bytes();
  const std::uint64_t least = round_up(bytes, kChunkGranule);
  const std::uint64_t doubled = std::max(bytes, std::min(bytes_suiting(bytes), kLargestGrowth));
  const std::uint64_t ample = round_up(round_up(doubled, bytes), kChunkGranule);
  if (owned + least > quota_) return Shortage::quota;

  for (const std::uint64_t size : {ample, least}) {
    if (owned + size > quota_) continue;
    if (need == Need::ahead && budget_.used() + size > budget_ahead()) continue;
    std::optional<Reservation> reservation = budget_.reserve(size);
    if (!reservation) continue;
    Chunk chunk{
        .reservation = std::move(*reservation), .last_used = Clock::now(), .made_for = bytes};
    try {
      chunk.memory = std::make_shared<ChunkMemory>(make_chunk_(size));
    } catch (const std::bad_alloc&) {
      if (size == least) throw;
      continue;
    }
    chunk.gaps.emplace(0, chunk.memory->size);

    static std::atomic<std::uint64_t> last_id = 0;
    const std::lock_guard lock(mutex_);
    chunk_bytes_ += chunk.memory->size;
    chunks_.emplace(++last_id, std::move(chunk));
    return std::nullopt;
  }
  return Shortage::budget;
}

void Arena::retire_unused_since(Clock::time_point time) {
  std::vector<Chunk> unused;  // Destroyed after the lock is released.
  const std::lock_guard lock(mutex_);
  for (auto entry = chunks_.begin(); entry != chunks_.end();) {
    Chunk& chunk = entry->second;
    const bool empty = !chunk.gaps.empty() && chunk.gaps.begin()->second == chunk.memory->size;
    if (!empty || chunk.last_used > time) {
      ++entry;
      continue;
    }
    chunk_bytes_ -= chunk.memory->size;
    retired_.push_back(entry->first);
    unused.push_back(std::move(chunk));
    entry = chunks_.erase(entry);
  }
}

void Arena::release(std::uint64_t chunk, std::uint64_t offset, std::uint64_t size) {
  const std::lock_guard lock(mutex_);
  held_bytes_ -= size;
  Chunk& owner = chunks_.find(chunk)->second;
  owner.last_used = Clock::now();
  auto after = owner.gaps.lower_bound(offset);
  if (after != owner.gaps.end() && after->first == offset + size) {
    size += after->second;
    after = owner.gaps.erase(after);
  }
  if (after != owner.gaps.begin()) {
    auto& [before_offset, before_size] = *std::prev(after);
    if (before_offset + before_size == offset) {
      before_size += size;
      return;
    }
  }
  owner.gaps.emplace(offset, size);
}

std::shared_ptr<const ChunkMemory> Arena::chunk(std::uint64_t id) const {
  const std::lock_guard lock(mutex_);
  const auto found = chunks_.find(id);
  return found == chunks_.end() ? nullptr : found->second.memory;
}

std::vector<std::uint64_t> Arena::take_retired() {
  const std::lock_guard lock(mutex_);
  return std::exchange(retired_, {});
}

}  // namespace hopd::shm
