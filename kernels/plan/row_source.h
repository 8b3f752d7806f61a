// An attribute's rows that are not all in a device's own memory. A sampler stages those that a
// burst reads: it fetches each once, however many of the burst's jobs need it.
#pragma once

#include <atomic>
#include <span>
#include <stdexcept>

#include "kernels/rules/attribute.h"

namespace hopd::kernels {

// The text is for the user. The jobs that need none of those rows can run again.
class UnreadableRows : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Rows that only the host can read. Any thread may call it.
class RowFile {
 public:
  virtual ~RowFile() = default;

  // Writes the rows of `ids`, which rise, one after another. Returns how many came from the disk.
  virtual std::uint64_t read(std::span<const std::uint64_t> ids, std::byte* to) = 0;
};

struct RowCounts {
  std::atomic<std::uint64_t> reads = 0;
  std::atomic<std::uint64_t> gpu_hits = 0;

  // These count the rows that were fetched for the other reads.
  std::atomic<std::uint64_t> host_rows = 0;
  std::atomic<std::uint64_t> disk_rows = 0;
};

// It is narrow because the counters take room from the cached rows. They come in pairs, and each
// stops at about half of its range.
using ReadCount = std::uint16_t;

struct RowSource {
  std::uint64_t num_rows = 0;
  RowFile* file = nullptr;  // Null if the rows are pinned, where a GPU can also read them in place.
  RowCounts* counts = nullptr;
  ReadCount* reads_by_row = nullptr;    // In GPU memory. Null if nobody wants them counted.
  std::uint64_t most_staged_bytes = 0;  // For pinned rows.

  // So many rows are read from a file between two looks at whether anyone still wants them.
  static std::size_t rows_a_piece(std::uint32_t row_bytes) {
    return (std::size_t{16} << 20) / row_bytes + 1;
  }

  void read(std::span<const std::uint64_t> ids, std::byte* to) const {
    const std::uint64_t from_disk = file->read(ids, to);
    counts->disk_rows += from_disk;
    counts->host_rows += ids.size() - from_disk;
  }
};

}  // namespace hopd::kernels
