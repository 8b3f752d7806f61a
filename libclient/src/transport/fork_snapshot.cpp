#include "libclient/src/transport/fork_snapshot.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstring>
#include <tuple>

#include "libclient/src/transport/fork_guard.h"

namespace hopd::detail {
namespace {

std::size_t page_bytes() { return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }

std::span<std::byte> whole_pages(std::span<std::byte> bytes) {
  const std::size_t page = page_bytes();
  const std::size_t before = reinterpret_cast<std::uintptr_t>(bytes.data()) % page;
  return {bytes.data() - before, (before + bytes.size() + page - 1) / page * page};
}

class ForkSnapshot {
 public:
  explicit ForkSnapshot(std::span<std::byte> shared)
      : pages_(whole_pages(shared)),
        copy_(nullptr, {pages_.size()}),
        at_fork_([this] { move_copy_into_place(); }, [this] { update_copy(); }) {}

 private:
  struct Unmap {
    std::size_t bytes;
    void operator()(std::byte* start) const { munmap(start, bytes); }
  };

  void update_copy() {
    if (pages_.empty()) return;
    if (!copy_) {
      void* const start =
          mmap(nullptr, pages_.size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      if (start == MAP_FAILED) return;
      copy_.reset(static_cast<std::byte*>(start));
    }
    const std::size_t page = page_bytes();
    for (std::size_t at = 0; at < pages_.size(); at += page) {
      if (std::memcmp(copy_.get() + at, &pages_[at], page) != 0) {
        std::memcpy(copy_.get() + at, &pages_[at], page);
      }
    }
  }

  void move_copy_into_place() {
    if (pages_.empty()) return;
    const std::size_t bytes = pages_.size();
    if (copy_ && mremap(copy_.get(), bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, pages_.data()) !=
                     MAP_FAILED) {
      std::ignore = copy_.release();
    } else {
      // There was no memory for a copy. A fault is better than another batch's values.
      mprotect(pages_.data(), bytes, PROT_NONE);
    }
    pages_ = {};
  }

  std::span<std::byte> pages_;  // Empty in a child, where they are private already.
  // The parent makes the copy, since it may reuse the memory before the child has run. The copy is
  // kept, so that several children share its pages.
  std::unique_ptr<std::byte, Unmap> copy_;
  ForkHandler at_fork_;  // Last, so that no fork sees the rest half made or destroyed.
};

}  // namespace

std::shared_ptr<void> snapshot_at_forks(std::span<std::byte> shared) {
  return std::make_shared<ForkSnapshot>(shared);
}

}  // namespace hopd::detail
