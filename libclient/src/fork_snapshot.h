#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "libclient/src/fork_guard.h"

namespace hopd::detail {

// While this lives, a forked child finds a private copy of some shared memory at the same address,
// as it would if the memory were ordinary. Else it would see the parent's later batches there.
class ForkSnapshot {
 public:
  explicit ForkSnapshot(std::span<std::byte> shared);

 private:
  struct Unmap {
    std::size_t bytes;
    void operator()(std::byte* start) const;
  };

  void update_copy();
  void move_copy_into_place();

  std::span<std::byte> pages_;  // Empty in a child, where they are private already.
  // The parent makes it, since it may reuse the memory before the child has run. It is kept, so
  // that several children share its pages.
  std::unique_ptr<std::byte, Unmap> copy_;
  InChildren at_fork_;  // Last, so that no fork sees the rest half made or destroyed.
};

}  // namespace hopd::detail
