#pragma once

#include <sys/stat.h>

#include <optional>
#include <string>

#include "daemon/disk/checksums.h"
#include "daemon/disk/disk.h"
#include "daemon/disk/row_cache.h"
#include "kernels/plan/row_source.h"
#include "shm/descriptor.h"

namespace hopd::daemon {

// An attribute that stays in its file. It is read by direct I/O, past the page cache, which would
// keep whole blocks for the sake of one row.
class DiskArray final : public kernels::RowFile {
 public:
  struct Description {
    std::string graph;  // Both names are for messages.
    std::string attribute;
    std::uint64_t bytes;
    std::uint32_t row_bytes;
  };

  // Begins a new file in `dir`, with its room reserved. The file is deleted with this object,
  // unless it is stored first. Throws hopd::Error, as do `append` and `seal`.
  DiskArray(Disk& disk, Description description, const std::filesystem::path& dir);

  // Opens a stored file, which is sealed already. Throws std::system_error.
  DiskArray(Disk& disk, Description description, const std::filesystem::path& file,
            Checksums checksums);

  DiskArray(const DiskArray&) = delete;
  DiskArray& operator=(const DiskArray&) = delete;
  ~DiskArray() override;

  void append(std::span<const std::byte> bytes);

  // Makes the bytes durable, and readable.
  const Checksums& seal();

  // A new file is stored in one of two ways, before anyone reads it. Both throw std::system_error.
  bool is_stored() const { return is_stored_; }
  void move_to(const std::filesystem::path& file);
  void switch_to(const std::filesystem::path& equal_file);

  // Any thread may call the rest.
  std::uint64_t read(std::span<const std::uint64_t> ids, std::byte* to) override;

  // False once the file has been deleted or changed, or a read has found damage.
  bool is_intact() const;

  // Lets the cache follow what memory there is to spare.
  void fit_cache() { cache_.set_limit(disk_.cache_limit(description_.bytes, cache_.memory())); }
  std::uint64_t cached_bytes() const { return cache_.cached_row_bytes(); }

 private:
  void open_to_read(const std::filesystem::path& file);
  [[noreturn]] void fail_to_write(const std::system_error& error) const;
  [[noreturn]] void fail_to_read(const char* cause, const char* remedy);

  Disk& disk_;
  Description description_;
  std::filesystem::path path_;
  shm::Descriptor file_;
  struct stat when_opened_{};
  std::optional<Checksummer> checksummer_;  // Only until `seal`.
  std::uint64_t written_ = 0;
  std::uint64_t forgotten_ = 0;  // The bytes before this are out of the page cache.
  Checksums checksums_;
  bool is_stored_ = false;
  std::atomic<bool> has_failed_ = false;
  RowCache cache_;
};

}  // namespace hopd::daemon
