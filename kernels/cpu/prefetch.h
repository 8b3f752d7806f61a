// Loops over scattered memory that keep many cache misses in flight.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>

namespace hopd::kernels {

inline constexpr std::size_t kCacheLine = 64;

// Calls visit(0) to visit(count - 1), and prefetch(i) `distance` turns before each visit(i).
// Flattened, or GCC drops a call that only prefetches as having no effect.
template <class Prefetch, class Visit>
[[gnu::flatten]] void for_each_prefetched(std::size_t count, std::size_t distance,
                                          Prefetch prefetch, Visit visit) {
  for (std::size_t i = 0; i < std::min(distance, count); ++i) prefetch(i);
  std::size_t i = 0;
  for (; i + distance < count; ++i) {
    prefetch(i + distance);
    visit(i);
  }
  for (; i < count; ++i) visit(i);
}

inline constexpr std::size_t kRowsAhead = 16;

// Prefetches only the start of a long row, since the hardware's prefetcher does the rest.
[[gnu::always_inline]] inline void prefetch_row(const std::byte* row, std::size_t bytes) {
  constexpr int kIntoL2 = 2;  // L2 can await more misses at once than L1.
  const std::size_t ahead = std::min(bytes, 8 * kCacheLine);
  for (std::size_t at = 0; at < ahead; at += kCacheLine) __builtin_prefetch(row + at, 0, kIntoL2);
  __builtin_prefetch(row + ahead - 1, 0, kIntoL2);
}

// Copies rows row_at(0) to row_at(count - 1), prefetching each.
template <class RowAt>
void gather_rows(std::size_t count, std::size_t row_bytes, std::byte* to, RowAt row_at) {
  if (row_bytes == 0) return;
  const auto prefetch = [&](std::size_t i) {
    prefetch_row(row_at(i), row_bytes);
    // A write to a line that is not cached must first fetch it.
    if (row_bytes >= kCacheLine) prefetch_row(to + i * row_bytes, row_bytes);
  };
  for_each_prefetched(count, kRowsAhead, prefetch, [&](std::size_t i) {
    std::memcpy(to + i * row_bytes, row_at(i), row_bytes);
  });
}

}  // namespace hopd::kernels
