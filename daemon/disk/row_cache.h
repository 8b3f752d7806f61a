#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

namespace hopd::daemon {

// The most used rows of an array on disk, in host memory. A row that has just been read takes the
// place of one that is used less, so filling the cache costs no reads. Any thread may call it.
class RowCache {
 public:
  RowCache(std::uint64_t num_rows, std::uint32_t row_bytes);

  // Copies the row of ids[i] to place i of `rows`, if it is held. Returns the other places.
  std::vector<std::uint32_t> look_up(std::span<const std::uint64_t> ids, std::byte* rows);

  // Offers the rows at those places, once they have been read.
  void offer(std::span<const std::uint64_t> ids, std::span<const std::uint32_t> places,
             const std::byte* rows);

  // Gives up at once whatever is past the limit, which covers the cache's own tables too.
  void set_limit(std::uint64_t bytes);

  std::uint64_t cached_row_bytes() const { return filled_ * row_bytes_; }
  std::uint64_t memory() const { return memory_; }

 private:
  // The cache grows and shrinks by these.
  struct Chunk {
    std::vector<std::byte> rows;
    std::vector<std::uint64_t> ids;
  };

  bool grow();
  void count_use(std::uint64_t id);
  std::uint32_t slot_for(std::uint64_t id);
  std::byte* row_in(std::uint32_t slot);
  std::uint64_t& id_in(std::uint32_t slot);
  std::uint64_t memory_for(std::uint64_t chunks) const;

  std::uint64_t num_rows_;
  std::uint32_t row_bytes_;
  std::uint32_t chunk_slots_;

  std::mutex mutex_;
  std::uint64_t limit_ = 0;
  std::vector<std::uint32_t> slots_;  // By row. Like `uses_`, it is empty until there is a chunk.
  std::vector<std::uint8_t> uses_;
  std::vector<Chunk> chunks_;
  std::uint64_t uses_since_halving_ = 0;
  std::uint32_t hand_ = 0;
  std::atomic<std::uint64_t> filled_ = 0;  // The slots before this one hold rows.
  std::atomic<std::uint64_t> memory_ = 0;
};

}  // namespace hopd::daemon
