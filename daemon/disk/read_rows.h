// Reads scattered rows of a file in few requests, and checks each block that a row is taken from.
#pragma once

#include <stdexcept>

#include "daemon/disk/checksums.h"
#include "daemon/disk/disk.h"

namespace hopd::daemon {

// The text reads like "it is cut short".
class DamagedFile : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct RowsInFile {
  int file;
  std::uint64_t bytes;
  std::uint32_t row_bytes;
  std::span<const std::uint32_t> checksums;
};

// For each of `places`, writes the row of ids[place] to that place of `to`. Both lists rise. Throws
// DamagedFile or std::system_error.
void read_rows(Disk& disk, const RowsInFile& rows, std::span<const std::uint64_t> ids,
               std::span<const std::uint32_t> places, std::byte* to);

}  // namespace hopd::daemon
