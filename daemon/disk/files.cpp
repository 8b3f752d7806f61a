#include "daemon/disk/files.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>

#include "shm/descriptor.h"
#include "shm/host_memory.h"

namespace hopd::daemon {
namespace {

namespace fs = std::filesystem;

// Repeats read or write until all of `bytes` is done.
template <class Byte, class Transfer>
void transfer_all(std::span<Byte> bytes, Transfer transfer, const std::string& doing) {
  while (!bytes.empty()) {
    errno = EIO;  // For a file that ends early.
    const ssize_t done = shm::uninterrupted([&] { return transfer(bytes.data(), bytes.size()); });
    if (done <= 0) shm::throw_errno(doing);
    bytes = bytes.subspan(done);
  }
}

void write_durably(const fs::path& path, std::span<const std::byte> bytes) {
  const shm::Descriptor file = open_file(path, O_WRONLY | O_CREAT | O_TRUNC);
  const shm::HostMemoryClaim claim(is_in_memory(path) ? bytes.size() : 0);
  const std::string doing = "writing " + path.native();
  write_all(file, bytes, doing);
  if (fsync(file.get()) != 0) shm::throw_errno(doing);
  // The bytes are in memory already; a second copy in the page cache would only crowd it.
  posix_fadvise(file.get(), 0, 0, POSIX_FADV_DONTNEED);
}

}  // namespace

shm::Descriptor open_file(const fs::path& path, int flags) {
  shm::Descriptor file(open(path.c_str(), flags | O_CLOEXEC, 0600));
  if (!file) shm::throw_errno("opening " + path.native());
  return file;
}

void write_all(const shm::Descriptor& file, std::span<const std::byte> bytes,
               const std::string& doing) {
  const auto write_some = [&](const std::byte* data, std::size_t size) {
    constexpr std::size_t kStep = std::size_t{32} << 20;
    // Starts writing back the earlier steps while this one is copied. fsync reports any failure.
    sync_file_range(file.get(), 0, 0, SYNC_FILE_RANGE_WRITE);
    return write(file.get(), data, std::min(size, kStep));
  };
  transfer_all(bytes, write_some, doing);
}

void write_at(const shm::Descriptor& file, std::uint64_t offset, std::span<const std::byte> bytes,
              const std::string& doing) {
  const auto write_some = [&](const std::byte* data, std::size_t size) {
    return pwrite(file.get(), data, size, static_cast<off_t>(offset + (data - bytes.data())));
  };
  transfer_all(bytes, write_some, doing);
}

void read_at(const shm::Descriptor& file, std::uint64_t offset, std::span<std::byte> bytes,
             const std::string& doing) {
  const auto read_some = [&](std::byte* data, std::size_t size) {
    return pread(file.get(), data, size, static_cast<off_t>(offset + (data - bytes.data())));
  };
  transfer_all(bytes, read_some, doing);
}

bool is_in_memory(const fs::path& path) {
  struct statfs system{};
  return statfs(path.c_str(), &system) == 0 && system.f_type == TMPFS_MAGIC;
}

FileReader::FileReader(const fs::path& path)
    : doing_("reading " + path.native()), file_(open_file(path, O_RDONLY)) {}

void FileReader::read(std::span<std::byte> bytes) const {
  transfer_all(
      bytes, [&](void* data, std::size_t size) { return ::read(file_.get(), data, size); }, doing_);
}

bool sync_directory(const fs::path& dir) {
  const shm::Descriptor handle(open(dir.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  return handle && (fsync(handle.get()) == 0 || errno == EINVAL || errno == ENOTSUP);
}

void require_writable(std::initializer_list<fs::path> dirs) {
  for (const fs::path& dir : dirs) {
    if (access(dir.c_str(), W_OK | X_OK) != 0) shm::throw_errno("writing in " + dir.native());
  }
}

void rename_durably(const fs::path& from, const fs::path& to) {
  fs::rename(from, to);
  sync_directory(to.parent_path());
}

PartialFile::PartialFile(fs::path destination, std::span<const std::byte> bytes)
    : destination_(std::move(destination)),
      path_(fs::path(destination_).replace_extension(kExtension)) {
  try {
    write_durably(path_, bytes);
  } catch (...) {
    unlink(path_.c_str());
    throw;
  }
}

PartialFile::~PartialFile() { unlink(path_.c_str()); }

}  // namespace hopd::daemon
