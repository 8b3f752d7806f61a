#pragma once

#include <algorithm>
#include <cstring>

#include "kernels/cpu/prefetch.h"

namespace hopd::kernels {

// Copies rows row_at(0) to row_at(count - 1), asking for each some time before it is read.
template <class RowAt>
void gather_rows(std::size_t count, std::size_t row_bytes, std::byte* to, RowAt row_at) {
  constexpr std::size_t kRowsAhead = 16;
  if (row_bytes == 0) return;
  const std::size_t ahead = std::min(row_bytes, 8 * kCacheLine);
  const auto prefetch = [&](std::size_t i) {
    const std::byte* const row = row_at(i);
    for (std::size_t at = 0; at < ahead; at += kCacheLine) __builtin_prefetch(row + at);
  };
  for_each_prefetched(count, kRowsAhead, prefetch, [&](std::size_t i) {
    std::memcpy(to + i * row_bytes, row_at(i), row_bytes);
  });
}

}  // namespace hopd::kernels
