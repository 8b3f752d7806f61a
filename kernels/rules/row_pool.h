// The rows that several of a burst's jobs need of other ranks. A hash table finds the distinct
// ones, so that each crosses the network once. Their order depends on timing, but no result does.
#pragma once

#include <cstring>

#include "kernels/rules/node_hash.h"
#include "kernels/rules/remote_cache.h"

namespace hopd::kernels {

// An entry of the table. It starts as all ones.
struct PooledRow {
  AtomicWord id;
  Position place;         // In the buffer of the rank that is asked for it.
  std::uint32_t repeats;  // One less than its reads.
};

// In place of an entry or a place: the row is in the cache.
inline constexpr Position kCached = kNone;

HOPD_HOST_DEVICE constexpr Position table_size_for(std::uint64_t ids) {
  return static_cast<Position>(ids + ids / 2 + 1);
}

// The steps go in the order of their functions, and each ends on all threads before the next.
struct RowPool {
  RowLocator book;
  PooledRow* table;
  Position table_size;
  const RowBuffer* buffers;  // By rank.
  RemoteCache cache;

  HOPD_HOST_DEVICE Position first_entry_for(std::uint64_t id) const {
    return home_slot(TreeKey{id}, table_size);
  }

  // Notes one read of a row that another rank holds. Returns its entry, or kCached.
  HOPD_HOST_DEVICE Position note(std::uint64_t id) const {
    if (cache.hits(id)) return kCached;
    for (Position entry = first_entry_for(id);; entry = next_slot(entry, table_size)) {
      AtomicWord found = atomic_load(table[entry].id);
      if (found == kNoRow) found = compare_and_swap<AtomicWord>(table[entry].id, kNoRow, id);
      if (found != kNoRow && found != id) continue;
      if (cache.slots != nullptr) atomic_add(table[entry].repeats, 1U);
      return entry;
    }
  }

  // kNone if the entry is empty, or past the table. The caller then sets each entry's `place`.
  HOPD_HOST_DEVICE std::uint32_t rank_to_ask(Position entry) const {
    return entry < table_size && table[entry].id != kNoRow ? book.rank_to_ask(table[entry].id)
                                                           : kNone;
  }

  HOPD_HOST_DEVICE bool is_asked_for(Position entry) const {
    const std::uint32_t rank = rank_to_ask(entry);
    return rank != kNone && buffers[rank].ids != nullptr;
  }

  HOPD_HOST_DEVICE void pack(Position entry) const {
    if (is_asked_for(entry)) buffers[rank_to_ask(entry)].ids[table[entry].place] = table[entry].id;
  }

  // Turns what `note` returned into the row's place. Returns a rank that left it out, or kNone.
  HOPD_HOST_DEVICE std::uint32_t check(std::uint64_t id, Position& noted) const {
    if (noted == kCached) return kNone;
    noted = table[noted].place;
    const std::uint32_t rank = book.rank_to_ask(id);
    return buffers[rank].missing != nullptr && buffers[rank].missing[noted] != 0 ? rank : kNone;
  }

  // These two offer the entry's row to the cache, which must exist. The row must have arrived
  // whole.
  HOPD_HOST_DEVICE void bid(Position entry) const {
    if (is_asked_for(entry)) cache.bid(table[entry].id, table[entry].repeats + 1, entry);
  }

  HOPD_HOST_DEVICE void keep(Position entry, const AttributeView* attributes,
                             std::uint32_t count) const {
    if (!is_asked_for(entry)) return;
    const PooledRow row = table[entry];
    if (!cache.admits(row.id, row.repeats + 1, entry)) return;
    const std::uint32_t rank = rank_to_ask(entry);
    for (std::uint32_t i = 0; i < count; ++i) {
      const std::uint64_t bytes = attributes[i].stored_bytes;
      memcpy(values_in(cache.rows, attributes, i) + cache.slot_of(row.id) * bytes,
             values_in(buffers[rank], attributes, i) + row.place * bytes, bytes);
    }
  }
};

// Finds the rows of one of a job's lists, once they have been checked: here, cached or fetched.
struct FetchedRows {
  RowPool pool;
  Position* places;  // For each of the list's ids that another rank holds.

  HOPD_HOST_DEVICE const std::byte* row(const AttributeView* attributes, std::uint32_t index,
                                        Position at, std::uint64_t id) const {
    const std::uint64_t held = pool.book.held_row(id);
    if (held != kNoRow) return attributes[index].row(held);
    const std::uint64_t bytes = attributes[index].stored_bytes;
    if (places[at] == kCached)
      return values_in(pool.cache.rows, attributes, index) + pool.cache.slot_of(id) * bytes;
    return values_in(pool.buffers[pool.book.rank_to_ask(id)], attributes, index) +
           places[at] * bytes;
  }
};

}  // namespace hopd::kernels
