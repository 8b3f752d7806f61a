// Rows of other ranks that stay on this one from burst to burst. A row has one possible slot. It
// gains worth in each burst that reads it, and loses some in each other one that wants the slot.
#pragma once

#include "kernels/rules/atomics.h"
#include "kernels/rules/fetch.h"

namespace hopd::kernels {

// It starts as all ones.
struct CacheSlot {
  AtomicWord id;
  AtomicWord best_bid;  // The lowest is the best, and any of a later burst is lower.
  std::uint32_t last_hit;
  std::uint32_t worth;
};

struct RemoteCache {
  static constexpr std::uint32_t kMostBursts = 1U << 24;  // A bid has 24 bits for the burst.
  static constexpr std::uint32_t kBurstsAtOnce = 2;
  static constexpr std::uint32_t kWorthOfAHit = 8;
  static constexpr std::uint32_t kMostWorth = 255;

  CacheSlot* slots;     // Null if there is no cache.
  RowBuffer rows;       // Only its `values` and its count of `rows`, one for each slot, are set.
  std::uint32_t burst;  // It rises with each burst.

  HOPD_HOST_DEVICE Position slot_of(std::uint64_t id) const {
    return static_cast<NodeId>(id) % rows.rows;
  }

  HOPD_HOST_DEVICE bool hits(std::uint64_t id) const {
    if (slots == nullptr || slots[slot_of(id)].id != id) return false;
    CacheSlot& slot = slots[slot_of(id)];
    const std::uint32_t last = atomic_load(slot.last_hit);
    if (last != burst && compare_and_swap(slot.last_hit, last, burst) == last)
      slot.worth = at_most(slot.worth + kWorthOfAHit);
    return true;
  }

  // `bidder` tells apart the rows that the burst has fetched.
  HOPD_HOST_DEVICE void bid(std::uint64_t id, std::uint32_t reads, Position bidder) const {
    atomic_min(slots[slot_of(id)].best_bid, bid_of(reads, bidder));
  }

  // Call it after all the bids, and while no burst looks for hits. If it returns true, the caller
  // must write the row to its slot. No slot changes that this burst, the one before or a later one
  // has hit, since any of them may have results still to write.
  HOPD_HOST_DEVICE bool admits(std::uint64_t id, std::uint32_t reads, Position bidder) const {
    CacheSlot& slot = slots[slot_of(id)];
    const bool is_in_use = slot.last_hit != kNone && slot.last_hit + kBurstsAtOnce > burst;
    if (slot.best_bid != bid_of(reads, bidder) || is_in_use) return false;
    if (slot.id == id) {  // The burst before fetched it too.
      slot.worth = at_most(slot.worth + kWorthOfAHit);
      return false;
    }
    if (slot.id != kNoRow && slot.worth > reads) {
      slot.worth -= reads;
      return false;
    }
    slot.id = id;
    slot.worth = at_most(kWorthOfAHit + reads);
    return true;
  }

 private:
  HOPD_HOST_DEVICE static std::uint32_t at_most(std::uint32_t worth) {
    return worth < kMostWorth ? worth : kMostWorth;
  }

  HOPD_HOST_DEVICE AtomicWord bid_of(std::uint32_t reads, Position bidder) const {
    return ~(AtomicWord{burst} << 40 | AtomicWord{at_most(reads)} << 32 | bidder);
  }
};

}  // namespace hopd::kernels
