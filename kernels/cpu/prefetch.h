#pragma once

#include <algorithm>
#include <cstddef>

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

}  // namespace hopd::kernels
