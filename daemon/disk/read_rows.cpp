#include "daemon/disk/read_rows.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "kernels/rules/types.h"

namespace hopd::daemon {
namespace {

// A request costs an SSD about as much as reading this many more bytes in another.
constexpr std::uint64_t kLongestGap = 8 << 10;

constexpr std::uint64_t kNoBlock = UINT64_MAX;

class RowReading {
 public:
  RowReading(const RowsInFile& rows, std::span<const std::uint64_t> ids,
             std::span<const std::uint32_t> places, std::byte* to)
      : rows_(rows), ids_(ids), places_(places), to_(to) {
    for (std::size_t row = 0; row < places.size(); ++row) cover(row);
  }

  void read(Disk& disk) {
    disk.read(rows_.file, extents_, [this](std::size_t extent, std::span<const std::byte> bytes) {
      take(extent, bytes);
    });
    if (is_cut_short_) throw DamagedFile("it is cut short");
    if (bad_block_ == kNoBlock) return;
    throw DamagedFile(
        fmt::format("the block at byte {} does not match its checksum", bad_block_ * kBlockBytes));
  }

 private:
  std::uint64_t start_of(std::size_t row) const { return ids_[places_[row]] * rows_.row_bytes; }

  // Extends the extents over the row, which may take several of them.
  void cover(std::size_t row) {
    const std::uint64_t end = kernels::round_up(start_of(row) + rows_.row_bytes, kBlockBytes);
    for (std::uint64_t block = std::max(start_of(row) / kBlockBytes * kBlockBytes, covered_);
         block < end; block = covered_) {
      const bool joins = !extents_.empty() && block - covered_ <= kLongestGap &&
                         block - extents_.back().offset < kMostExtentBytes;
      if (!joins) {
        extents_.push_back({block, 0});
        first_rows_.push_back(row);
      }
      Extent& last = extents_.back();
      covered_ = std::min(end, last.offset + kMostExtentBytes);
      last.bytes = static_cast<std::uint32_t>(covered_ - last.offset);
    }
  }

  // Blocks in a gap are not checked, so that damage fails only those who need it.
  void take(std::size_t index, std::span<const std::byte> bytes) {
    const Extent extent = extents_[index];
    const std::uint64_t end = extent.offset + extent.bytes;
    std::uint64_t unchecked = 0;
    for (std::size_t row = first_rows_[index]; row < places_.size() && start_of(row) < end; ++row) {
      const std::uint64_t first = std::max(start_of(row), extent.offset);
      const std::uint64_t last = std::min(start_of(row) + rows_.row_bytes, end);
      for (unchecked = std::max(unchecked, first / kBlockBytes); unchecked * kBlockBytes < last;
           ++unchecked) {
        if (!check(unchecked, bytes, extent.offset)) return;
      }
      std::memcpy(to_ + std::uint64_t{places_[row]} * rows_.row_bytes + (first - start_of(row)),
                  bytes.data() + (first - extent.offset), last - first);
    }
  }

  bool check(std::uint64_t block, std::span<const std::byte> bytes, std::uint64_t offset) {
    const std::uint64_t size = std::min(kBlockBytes, rows_.bytes - block * kBlockBytes);
    const std::uint64_t at = block * kBlockBytes - offset;
    if (at + size > bytes.size()) {
      is_cut_short_ = true;
      return false;
    }
    if (checksum_of_block(bytes.subspan(at, size), block) == rows_.checksums[block]) return true;
    bad_block_ = block;
    return false;
  }

  const RowsInFile& rows_;
  std::span<const std::uint64_t> ids_;
  std::span<const std::uint32_t> places_;
  std::byte* to_;
  std::vector<Extent> extents_;
  std::vector<std::size_t> first_rows_;  // For each extent, the first row that reaches into it.
  std::uint64_t covered_ = 0;
  std::atomic<bool> is_cut_short_ = false;
  std::atomic<std::uint64_t> bad_block_ = kNoBlock;
};

}  // namespace

void read_rows(Disk& disk, const RowsInFile& rows, std::span<const std::uint64_t> ids,
               std::span<const std::uint32_t> places, std::byte* to) {
  if (!places.empty()) RowReading(rows, ids, places, to).read(disk);
}

}  // namespace hopd::daemon
