// The updates that a graph has had since its arrays were written. docs/formats.md gives the bytes.
#pragma once

#include "daemon/disk/files.h"
#include "daemon/update/incoming_update.h"

namespace hopd::daemon {

struct LogRecord {
  UpdateMessage update;
  std::optional<FactsMessage> facts{};
  std::uint64_t ticket =
      0;  // In a cluster. Rank 0 may not have committed the log's last such record.
};

// One thread at a time may change a log, while others read what was there before. Failures throw
// std::system_error.
class UpdateLog {
 public:
  // Makes an empty log in `dir`, durably.
  explicit UpdateLog(const std::filesystem::path& dir);

  // Opens a log. Throws DamagedGraph if it is missing.
  UpdateLog(const std::filesystem::path& dir, std::uint64_t id);

  static std::filesystem::path path_of(const std::filesystem::path& dir, std::uint64_t id);

  std::uint64_t id() const { return id_; }
  std::uint64_t size() const { return size_; }
  bool is_deleted() const;

  // A record is durable only after `sync`.
  void append(const LogRecord& record);
  void sync() const;

  // It cannot fail: what it could not cut, the next `append` does.
  void cut_to(std::uint64_t size) noexcept;

  // Returns the record at `offset`, and moves that past it. Returns nothing if no whole record lies
  // between it and `end`.
  std::optional<LogRecord> read(std::uint64_t& offset, std::uint64_t end) const;

  // Cuts off what a crash left of a record at `offset`. Throws DamagedGraph if other records
  // follow.
  void cut_torn_end(std::uint64_t offset);

 private:
  struct Header;

  std::optional<Header> header_in(std::span<const std::byte> bytes) const;

  std::uint64_t id_;
  std::filesystem::path path_;
  shm::Descriptor file_;
  bool is_in_memory_;
  std::uint64_t size_ = 0;
  bool has_excess_ = false;  // The file may go on past `size_`.
};

}  // namespace hopd::daemon
