#include "shm/arena.h"

#include <gtest/gtest.h>

#include "tests/support/property.h"

namespace hopd::shm {
namespace {

constexpr std::uint64_t kMiB = 1 << 20;

// Its bytes are never touched, so they are never really there.
ChunkMemory plain_chunk(std::uint64_t bytes) {
  const std::shared_ptr<void> memory(operator new(bytes),
                                     [](void* block) { operator delete(block); });
  return {memory, static_cast<std::byte*>(memory.get()), bytes, -1};
}

Slot granted(Arena& arena, std::uint64_t bytes, Need need = Need::now) {
  return std::get<Slot>(arena.allocate(bytes, need));
}

Shortage refused(Arena& arena, std::uint64_t bytes, Need need = Need::now) {
  return std::get<Shortage>(arena.allocate(bytes, need));
}

bool overlap(const SlotPlace& a, const SlotPlace& b) {
  return a.chunk == b.chunk && a.offset < b.offset + b.size && b.offset < a.offset + a.size;
}

TEST(Arena, SlotsNeverOverlapAndAllMemoryComesBack) {
  test::check_property([] {
    Budget budget(64 * kMiB);
    auto arena = std::make_shared<Arena>(plain_chunk, 32 * kMiB, budget);
    std::vector<Slot> slots(12);
    for (int step = 0; step < 100; ++step) {
      Slot& slot = slots[*test::between<std::size_t>(0, slots.size())];
      slot = {};
      const std::uint64_t bytes = *test::between<std::uint64_t>(1, 3 * kMiB);
      auto result = arena->allocate(bytes, Need::now);
      if (!std::holds_alternative<Slot>(result)) continue;
      const SlotPlace place = std::get<Slot>(result).place();
      RC_ASSERT(place.size >= bytes &&
                place.offset + place.size <= arena->chunk(place.chunk)->size);
      for (const Slot& other : slots) RC_ASSERT(!overlap(place, other.place()));
      slot = std::move(std::get<Slot>(result));
      slot.shrink(bytes / *test::between<std::uint64_t>(1, 3));
      RC_ASSERT(arena->chunk_bytes() <= 32 * kMiB && budget.used() == arena->chunk_bytes());
    }
    slots.clear();
    RC_ASSERT(arena->held_bytes() == 0U);
    // However it was cut up, the whole quota is free for one result.
    RC_ASSERT(granted(*arena, 32 * kMiB).place().size == 32 * kMiB);
    arena.reset();
    RC_ASSERT(budget.used() == 0U);
  });
}

TEST(Arena, TellsItsOwnQuotaFromTheSharedBudget) {
  Budget budget(12 * kMiB);
  const auto first = std::make_shared<Arena>(plain_chunk, 8 * kMiB, budget);
  const auto second = std::make_shared<Arena>(plain_chunk, 8 * kMiB, budget);
  const Slot held = granted(*first, 8 * kMiB);
  EXPECT_EQ(refused(*first, 1), Shortage::quota);
  EXPECT_EQ(refused(*second, 6 * kMiB), Shortage::budget);
  EXPECT_EQ(second->chunk(held.place().chunk), nullptr);
}

TEST(Arena, ReadAheadLeavesAQuarterOfTheQuotaAndHalfOfTheBudget) {
  Budget budget(16 * kMiB);
  const auto first = std::make_shared<Arena>(plain_chunk, 8 * kMiB, budget);
  const auto second = std::make_shared<Arena>(plain_chunk, 8 * kMiB, budget);
  const Slot ahead = granted(*first, 6 * kMiB, Need::ahead);
  EXPECT_EQ(refused(*first, 1, Need::ahead), Shortage::quota);
  EXPECT_EQ(refused(*second, 4 * kMiB, Need::ahead), Shortage::budget);
  EXPECT_EQ(granted(*second, 8 * kMiB).place().size, 8 * kMiB);
}

TEST(Arena, ASmallSlotDoesNotKeepALargeChunkFromBeingRetired) {
  Budget budget(64 * kMiB);
  const auto arena = std::make_shared<Arena>(plain_chunk, 32 * kMiB, budget);
  const std::uint64_t large_chunk = granted(*arena, 18 * kMiB).place().chunk;
  const Slot small = granted(*arena, 100);
  arena->retire_unused_since(Arena::Clock::now() - std::chrono::hours(1));
  EXPECT_EQ(granted(*arena, 18 * kMiB).place().chunk, large_chunk);

  EXPECT_EQ(granted(*arena, 20 * kMiB).place().size, 20 * kMiB);
  EXPECT_EQ(arena->take_retired(), std::vector{large_chunk});
  arena->retire_unused_since(Arena::Clock::now());
  EXPECT_EQ(budget.used(), 2 * kMiB);
}

}  // namespace
}  // namespace hopd::shm
