#include "daemon/catalog/store.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "shm/descriptor.h"

namespace hopd::daemon {
namespace {

namespace fs = std::filesystem;

constexpr const char* kStored = ".hopd";
constexpr const char* kPartial = ".partial";

shm::Descriptor open_file(const fs::path& path, int flags) {
  shm::Descriptor file(open(path.c_str(), flags | O_CLOEXEC, 0600));
  if (!file) shm::throw_errno("opening " + path.native());
  return file;
}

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
  const std::string doing = "writing " + path.native();
  transfer_all(
      bytes, [&](const void* data, std::size_t size) { return write(file.get(), data, size); },
      doing);
  if (fsync(file.get()) != 0) shm::throw_errno(doing);
  // The image is in memory already; a second copy in the page cache would only crowd it.
  posix_fadvise(file.get(), 0, 0, POSIX_FADV_DONTNEED);
}

// The change has been made either way, so a file system that cannot do this is no failure.
void sync_directory(const fs::path& dir) {
  const shm::Descriptor handle(open(dir.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (handle) fsync(handle.get());
}

}  // namespace

Store::Store(const fs::path& state_dir) : dir_(state_dir / "graphs") {
  if (fs::create_directory(dir_)) sync_directory(state_dir);
  for (const fs::directory_entry& entry : fs::directory_iterator(dir_)) {
    if (entry.path().extension() == kPartial) fs::remove(entry.path());
  }
}

std::vector<std::string> Store::names() const {
  std::vector<std::string> names;
  for (const fs::directory_entry& entry : fs::directory_iterator(dir_)) {
    if (entry.path().extension() == kStored) names.push_back(entry.path().stem());
  }
  std::ranges::sort(names);
  return names;
}

fs::path Store::path_of(const std::string& name) const { return dir_ / (name + kStored); }

void Store::read(const std::string& name, std::span<std::byte> image) const {
  const shm::Descriptor file = open_file(path_of(name), O_RDONLY);
  transfer_all(
      image, [&](void* data, std::size_t size) { return ::read(file.get(), data, size); },
      "reading " + path_of(name).native());
}

Store::Staged::Staged(const Store& store, const std::string& name, std::span<const std::byte> image)
    : path_(store.dir_ / (name + kPartial)), destination_(store.path_of(name)) {
  try {
    write_durably(path_, image);
  } catch (...) {
    unlink(path_.c_str());
    throw;
  }
}

Store::Staged::~Staged() { unlink(path_.c_str()); }

void Store::Staged::commit() const {
  fs::rename(path_, destination_);
  sync_directory(destination_.parent_path());
}

void Store::remove(const std::string& name) const {
  fs::remove(path_of(name));
  sync_directory(dir_);
}

fs::path Store::set_aside(const std::string& name) const {
  fs::path aside = dir_ / (name + ".damaged");
  for (int i = 2; fs::exists(aside); ++i) aside = dir_ / fmt::format("{}.damaged-{}", name, i);
  fs::rename(path_of(name), aside);
  sync_directory(dir_);
  return aside;
}

}  // namespace hopd::daemon
