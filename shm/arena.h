// The memory that one client's results are written to. All bookkeeping stays on the daemon's side:
// the client can write every byte of a chunk, so nothing in one is ever read.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <variant>
#include <vector>

#include "shm/budget.h"

namespace hopd::shm {

// One shared segment, in host or GPU memory.
struct ChunkMemory {
  std::shared_ptr<void> owner;
  std::byte* address;  // As the device that writes results sees it.
  std::uint64_t size;
  int descriptor;
};

struct SlotPlace {
  std::uint64_t chunk = 0;  // Unique in the process.
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  std::byte* address = nullptr;
};

class Arena;

// A range of a chunk, returned to the arena on destruction. A default slot is empty.
class Slot {
 public:
  Slot() = default;
  Slot(Slot&& other) noexcept = default;
  Slot& operator=(Slot&& other) noexcept {
    std::swap(arena_, other.arena_);
    std::swap(place_, other.place_);
    return *this;
  }
  ~Slot() { shrink(0); }

  const SlotPlace& place() const { return place_; }
  void shrink(std::uint64_t bytes);

 private:
  friend class Arena;
  Slot(std::shared_ptr<Arena> arena, SlotPlace place) : arena_(std::move(arena)), place_(place) {}

  std::shared_ptr<Arena> arena_;
  SlotPlace place_;
};

// Read-ahead may fill only three quarters of a client's quota, and grow only into half of the
// budget.
enum class Need : std::uint8_t { now, ahead };

enum class Shortage : std::uint8_t { quota, budget };

// Any thread may call an arena, or destroy one of its slots.
class Arena : public std::enable_shared_from_this<Arena> {
 public:
  static constexpr std::uint64_t kChunkGranule = std::uint64_t{2} << 20;
  static constexpr std::uint64_t kSlotGranule = 256;

  // Makes a chunk of a whole number of granules, or throws.
  using MakeChunk = std::function<ChunkMemory(std::uint64_t bytes)>;

  using Clock = std::chrono::steady_clock;

  // `quota` bounds this arena's chunks, and `budget` the chunks of all the arenas that share it.
  // `reclaim` is called when the budget is spent, to make those arenas give up their empty chunks.
  Arena(
      MakeChunk make_chunk, std::uint64_t quota, Budget& budget,
      std::function<void()> reclaim = [] {});

  // Passes on what `make_chunk` throws.
  std::variant<Slot, Shortage> allocate(std::uint64_t bytes, Need need);

  // Gives up the chunks that have held nothing since `time`.
  void retire_unused_since(Clock::time_point time);

  // Null if the chunk is not this arena's.
  std::shared_ptr<const ChunkMemory> chunk(std::uint64_t id) const;

  // The chunks given up since the last call. Their memory returns once the client unmaps them too.
  std::vector<std::uint64_t> take_retired();

  std::uint64_t held_bytes() const { return held_bytes_; }    // In slots.
  std::uint64_t chunk_bytes() const { return chunk_bytes_; }  // In chunks.
  std::uint64_t quota() const { return quota_; }
  const Budget& budget() const { return budget_; }

  // The bytes that read-ahead may fill, if so many arenas share the budget alike.
  std::uint64_t room_ahead(std::size_t arenas) const {
    return std::min(quota_ahead(), budget_ahead() / arenas);
  }

 private:
  friend class Slot;

  struct Chunk {
    Reservation reservation;
    std::shared_ptr<const ChunkMemory> memory;
    std::map<std::uint64_t, std::uint64_t> gaps;  // Offset to size. No two touch.
    Clock::time_point last_used;
    std::uint64_t made_for;  // The size of the slot that the chunk was made for.
  };

  std::uint64_t quota_ahead() const { return quota_ / 4 * 3; }
  std::uint64_t budget_ahead() const { return budget_.limit() / 2; }

  std::optional<SlotPlace> take_gap(std::uint64_t bytes, bool any_chunk);
  std::optional<Shortage> make_room(std::uint64_t bytes, Need need);
  std::optional<Shortage> grow(std::uint64_t bytes, Need need);
  std::uint64_t bytes_suiting(std::uint64_t slot) const;
  void release(std::uint64_t chunk, std::uint64_t offset, std::uint64_t size);

  MakeChunk make_chunk_;
  std::uint64_t quota_;
  Budget& budget_;
  std::function<void()> reclaim_;

  std::mutex growing_;  // So that two threads cannot each take the last of the quota.
  mutable std::mutex mutex_;
  std::map<std::uint64_t, Chunk> chunks_;
  std::vector<std::uint64_t> retired_;
  std::atomic<std::uint64_t> held_bytes_ = 0;
  std::atomic<std::uint64_t> chunk_bytes_ = 0;
};

}  // namespace hopd::shm
