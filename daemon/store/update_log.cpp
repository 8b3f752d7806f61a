#include "daemon/store/update_log.h"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <random>

#include "libclient/protocol/text.h"
#include "shm/host_memory.h"

namespace hopd::daemon {

struct UpdateLog::Header {
  static constexpr std::uint64_t kAlignment = 8;

  std::uint64_t ticket;
  std::uint32_t update_bytes;
  std::uint32_t facts_bytes;
  std::uint64_t body_checksum;
  std::uint64_t checksum;

  std::uint64_t record_bytes() const {
    return kernels::round_up(sizeof *this + update_bytes + facts_bytes, kAlignment);
  }
  std::uint64_t checksum_in(std::uint64_t log) const {
    return XXH3_64bits_withSeed(this, offsetof(Header, checksum), log);
  }
};

namespace {

std::uint64_t new_log_id() {
  std::random_device entropy;
  return std::uniform_int_distribution<std::uint64_t>(1)(entropy);
}

std::uint64_t checksum_of_body(std::span<const std::uint8_t> update,
                               std::span<const std::uint8_t> facts) {
  return XXH3_64bits_withSeed(facts.data(), facts.size(),
                              XXH3_64bits(update.data(), update.size()));
}

}  // namespace

std::filesystem::path UpdateLog::path_of(const std::filesystem::path& dir, std::uint64_t id) {
  return dir / fmt::format("{:016x}.log", id);
}

UpdateLog::UpdateLog(const std::filesystem::path& dir)
    : id_(new_log_id()),
      path_(path_of(dir, id_)),
      file_(open_file(path_, O_RDWR | O_CREAT | O_EXCL)),
      is_in_memory_(is_in_memory(dir)) {
  if (fsync(file_.get()) != 0 || !sync_directory(dir)) shm::throw_errno("making " + path_.native());
}

UpdateLog::UpdateLog(const std::filesystem::path& dir, std::uint64_t id)
    : id_(id), path_(path_of(dir, id)), is_in_memory_(is_in_memory(dir)) {
  require_sound(std::filesystem::exists(path_), "its log of updates is missing");
  file_ = open_file(path_, O_RDWR);
  size_ = std::filesystem::file_size(path_);
  sync();  // A daemon that was killed may have left its last record in the page cache alone.
}

bool UpdateLog::is_deleted() const {
  struct stat status{};
  return fstat(file_.get(), &status) == 0 && status.st_nlink == 0;
}

void UpdateLog::append(const LogRecord& record) {
  const std::string doing = "writing " + path_.native();
  if (has_excess_ && ftruncate(file_.get(), static_cast<off_t>(size_)) != 0)
    shm::throw_errno(doing);
  const std::span update = record.update.bytes();
  const std::span facts = record.facts ? record.facts->bytes() : std::span<const std::uint8_t>();
  Header header{record.ticket, static_cast<std::uint32_t>(update.size()),
                static_cast<std::uint32_t>(facts.size()), checksum_of_body(update, facts), 0};
  header.checksum = header.checksum_in(id_);
  const shm::HostMemoryClaim claim(is_in_memory_ ? header.record_bytes() : 0);
  has_excess_ = true;
  std::uint64_t end = size_;
  const auto write = [&](std::span<const std::byte> bytes) {
    write_at(file_, std::exchange(end, end + bytes.size()), bytes, doing);
  };
  write(std::as_bytes(std::span(&header, 1)));
  write(std::as_bytes(update));
  write(std::as_bytes(facts));
  constexpr std::array<std::byte, Header::kAlignment> kPadding{};
  write(std::span(kPadding).first(size_ + header.record_bytes() - end));
  // This only starts the writing. `sync` reports any failure.
  sync_file_range(file_.get(), static_cast<off_t>(size_), 0, SYNC_FILE_RANGE_WRITE);
  has_excess_ = false;
  size_ = end;
}

void UpdateLog::sync() const {
  if (fdatasync(file_.get()) != 0) shm::throw_errno("writing " + path_.native());
}

void UpdateLog::cut_to(std::uint64_t size) noexcept {
  if (size == size_ && !has_excess_) return;
  size_ = size;
  has_excess_ =
      ftruncate(file_.get(), static_cast<off_t>(size)) != 0 || fdatasync(file_.get()) != 0;
}

std::optional<UpdateLog::Header> UpdateLog::header_in(std::span<const std::byte> bytes) const {
  Header header{};
  std::memcpy(&header, bytes.data(), sizeof header);
  return header.checksum == header.checksum_in(id_) ? std::optional(header) : std::nullopt;
}

std::optional<LogRecord> UpdateLog::read(std::uint64_t& offset, std::uint64_t end) const {
  const std::string doing = "reading " + path_.native();
  std::array<std::byte, sizeof(Header)> head{};
  if (end - offset < head.size()) return {};
  read_at(file_, offset, head, doing);
  const std::optional<Header> header = header_in(head);
  if (!header || header->record_bytes() > end - offset) return {};
  std::vector<std::uint8_t> update(header->update_bytes);
  std::vector<std::uint8_t> facts(header->facts_bytes);
  read_at(file_, offset + head.size(), std::as_writable_bytes(std::span(update)), doing);
  read_at(file_, offset + head.size() + update.size(), std::as_writable_bytes(std::span(facts)),
          doing);
  if (header->body_checksum != checksum_of_body(update, facts)) return {};
  offset += header->record_bytes();
  LogRecord record{.update = UpdateMessage(std::move(update)), .ticket = header->ticket};
  if (!facts.empty()) record.facts.emplace(std::move(facts));
  return record;
}

// Each record is synced before the next is begun, so a crash can tear only the last.
void UpdateLog::cut_torn_end(std::uint64_t offset) {
  constexpr std::uint64_t kStep = 1 << 20;
  if (offset == size_) return;
  std::vector<std::byte> bytes;
  for (std::uint64_t first = offset + Header::kAlignment; first < size_; first += kStep) {
    bytes.resize(std::min(size_ - first, kStep + sizeof(Header)));
    read_at(file_, first, bytes, "reading " + path_.native());
    for (std::size_t at = 0; at + sizeof(Header) <= bytes.size(); at += Header::kAlignment)
      require_sound(!header_in(std::span(bytes).subspan(at)), "an update in its log is damaged");
  }
  spdlog::warn("{} ends in {} bytes of an update that was never completed; dropping them",
               protocol::quote(path_.native()), size_ - offset);
  cut_to(offset);
}

}  // namespace hopd::daemon
