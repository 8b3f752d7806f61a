// Files that outlast a crash. Failures throw std::system_error.
#pragma once

#include <filesystem>
#include <span>

namespace hopd::daemon {

// `bytes` has the file's size.
void read_file(const std::filesystem::path& path, std::span<std::byte> bytes);

// The change has been made either way, so a file system that cannot do this is no failure.
void sync_directory(const std::filesystem::path& dir);

void require_writable(std::initializer_list<std::filesystem::path> dirs);

void rename_durably(const std::filesystem::path& from, const std::filesystem::path& to);

// On disk, but not at `destination` until `commit`. Deleted if it never gets there.
class PartialFile {
 public:
  static constexpr const char* kExtension = ".partial";

  PartialFile(std::filesystem::path destination, std::span<const std::byte> bytes);
  PartialFile(const PartialFile&) = delete;
  PartialFile& operator=(const PartialFile&) = delete;
  ~PartialFile();

  void commit() const { rename_durably(path_, destination_); }

 private:
  std::filesystem::path destination_;
  std::filesystem::path path_;
};

}  // namespace hopd::daemon
