#pragma once

#include <algorithm>
#include <cstring>

namespace hopd::kernels {

// Copies rows row_at(0) to row_at(count - 1), asking for each some time before it is read.
template <class RowAt>
void gather_rows(std::size_t count, std::size_t row_bytes, std::byte* to, RowAt row_at) {
  constexpr std::size_t kRowsAhead = 16;
  constexpr std::size_t kCacheLine = 64;
  const std::size_t ahead = std::min(row_bytes, 8 * kCacheLine);
  for (std::size_t i = 0; i < count && row_bytes > 0; ++i) {
    const std::byte* const soon = row_at(std::min(i + kRowsAhead, count - 1));
    for (std::size_t at = 0; at < ahead; at += kCacheLine) __builtin_prefetch(soon + at);
    std::memcpy(to + i * row_bytes, row_at(i), row_bytes);
  }
}

}  // namespace hopd::kernels
