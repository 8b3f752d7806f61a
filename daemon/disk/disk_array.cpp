#include "daemon/disk/disk_array.h"

#include <fcntl.h>
#include <hopd/error.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <random>

#include "daemon/disk/files.h"
#include "daemon/disk/read_rows.h"
#include "libclient/protocol/text.h"

namespace hopd::daemon {
namespace {

namespace fs = std::filesystem;

fs::path new_partial_path(const fs::path& dir) {
  std::random_device entropy;
  return dir / fmt::format("rows-{:08x}{:08x}{}", entropy(), entropy(), PartialFile::kExtension);
}

}  // namespace

DiskArray::DiskArray(Disk& disk, Description description, const fs::path& dir)
    : disk_(disk),
      description_(std::move(description)),
      path_(new_partial_path(dir)),
      checksummer_(std::in_place),
      cache_(description_.bytes / description_.row_bytes, description_.row_bytes) {
  try {
    file_ = open_file(path_, O_WRONLY | O_CREAT | O_EXCL);
    // A full disk thus refuses the load before the rows are sent.
    const auto bytes = static_cast<off_t>(description_.bytes);
    if (shm::uninterrupted([&] { return fallocate(file_.get(), 0, 0, bytes); }) != 0 &&
        errno != EOPNOTSUPP)
      shm::throw_errno("reserving " + protocol::byte_size(description_.bytes));
  } catch (const std::system_error& error) {
    unlink(path_.c_str());
    fail_to_write(error);
  }
  disk_.array_bytes += description_.bytes;
}

DiskArray::DiskArray(Disk& disk, Description description, const fs::path& file, Checksums checksums)
    : disk_(disk),
      description_(std::move(description)),
      checksums_(std::move(checksums)),
      is_stored_(true),
      cache_(description_.bytes / description_.row_bytes, description_.row_bytes) {
  open_to_read(file);
  disk_.array_bytes += description_.bytes;
}

DiskArray::~DiskArray() {
  disk_.array_bytes -= description_.bytes;
  if (!is_stored_) unlink(path_.c_str());
}

void DiskArray::open_to_read(const fs::path& file) {
  file_ = open_file(file, O_RDONLY);
  fcntl(file_.get(), F_SETFL, O_DIRECT);  // A file system that refuses is read through its cache.
  fstat(file_.get(), &when_opened_);
  path_ = file;
}

void DiskArray::append(std::span<const std::byte> bytes) try {
  constexpr std::uint64_t kMostCached = 64 << 20;
  write_all(file_, bytes, "writing " + path_.native());
  checksummer_->add(bytes);  // NOLINT(bugprone-unchecked-optional-access): it is not sealed yet.
  written_ += bytes.size();
  if (written_ - forgotten_ < 2 * kMostCached) return;
  // Pages that wait to be written count against a cgroup's memory, and cannot be reclaimed.
  const auto first = static_cast<off_t>(std::exchange(forgotten_, forgotten_ + kMostCached));
  if (sync_file_range(file_.get(), first, kMostCached, SYNC_FILE_RANGE_WRITE_AND_WAIT) != 0 &&
      (errno == EIO || errno == ENOSPC))
    shm::throw_errno("writing " + path_.native());
  posix_fadvise(file_.get(), first, kMostCached, POSIX_FADV_DONTNEED);
} catch (const std::system_error& error) {
  fail_to_write(error);
}

const Checksums& DiskArray::seal() try {
  if (checksummer_) {
    if (fsync(file_.get()) != 0) shm::throw_errno("writing " + path_.native());
    posix_fadvise(file_.get(), 0, 0, POSIX_FADV_DONTNEED);
    checksums_ = std::move(*checksummer_).finish();
    checksummer_.reset();
    open_to_read(fs::path(path_));
  }
  return checksums_;
} catch (const std::system_error& error) {
  fail_to_write(error);
}

void DiskArray::move_to(const fs::path& file) {
  fs::rename(path_, file);
  path_ = file;
  is_stored_ = true;
}

void DiskArray::switch_to(const fs::path& equal_file) {
  const fs::path own = path_;
  open_to_read(equal_file);
  is_stored_ = true;
  unlink(own.c_str());
}

std::uint64_t DiskArray::read(std::span<const std::uint64_t> ids, std::byte* to) try {
  const std::vector<std::uint32_t> missing = cache_.look_up(ids, to);
  read_rows(disk_, {file_.get(), description_.bytes, description_.row_bytes, checksums_.of_blocks},
            ids, missing, to);
  cache_.offer(ids, missing, to);
  return missing.size();
} catch (const DamagedFile& error) {
  fail_to_read(error.what(), "Load the graph again, which repairs it");
} catch (const std::system_error& error) {
  fail_to_read(error.what(), "Check the disk, and load the graph again");
}

bool DiskArray::is_intact() const {
  struct stat now{};
  const auto stamp = [](const struct stat& of) {
    return std::tuple(of.st_size, of.st_mtim.tv_sec, of.st_mtim.tv_nsec);
  };
  return !has_failed_ && fstat(file_.get(), &now) == 0 && now.st_nlink > 0 &&
         stamp(now) == stamp(when_opened_);
}

void DiskArray::fail_to_write(const std::system_error& error) const {
  throw Error(
      ErrorCode::system,
      fmt::format("attribute {} does not fit in memory.host_graphs, and the daemon could not "
                  "put it on disk: {}. Check the space and permissions of its state "
                  "directory.",
                  protocol::quote(description_.attribute), protocol::printable(error.what())));
}

void DiskArray::fail_to_read(const char* cause, const char* remedy) {
  const std::string message =
      fmt::format("rows of attribute {} of graph {} cannot be read from {}: {}. {}.",
                  protocol::quote(description_.attribute), protocol::quote(description_.graph),
                  protocol::printable(path_.native()), cause, remedy);
  if (!has_failed_.exchange(true)) spdlog::error("{}", message);
  throw kernels::UnreadableRows(message);
}

}  // namespace hopd::daemon
