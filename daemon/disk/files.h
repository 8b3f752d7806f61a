// Files that outlast a crash. Failures throw std::system_error.
#pragma once

#include <filesystem>
#include <span>

#include "shm/descriptor.h"

namespace hopd::daemon {

shm::Descriptor open_file(const std::filesystem::path& path, int flags);

// Writes all of `bytes` at the file's position, and starts writing them back to the disk.
void write_all(const shm::Descriptor& file, std::span<const std::byte> bytes,
               const std::string& doing);

// These move all of `bytes`, and leave the file's position alone.
void write_at(const shm::Descriptor& file, std::uint64_t offset, std::span<const std::byte> bytes,
              const std::string& doing);
void read_at(const shm::Descriptor& file, std::uint64_t offset, std::span<std::byte> bytes,
             const std::string& doing);

// Whether the path is in tmpfs, whose files are only more memory.
bool is_in_memory(const std::filesystem::path& path);

// Reads a file from front to back.
class FileReader {
 public:
  explicit FileReader(const std::filesystem::path& path);

  // Fills all of `bytes`. A file that ends first is a failure.
  void read(std::span<std::byte> bytes) const;

 private:
  std::string doing_;
  shm::Descriptor file_;
};

// Makes renames in `dir` durable, as far as its file system can. Returns false if that failed.
bool sync_directory(const std::filesystem::path& dir);

void require_writable(std::initializer_list<std::filesystem::path> dirs);

void rename_durably(const std::filesystem::path& from, const std::filesystem::path& to);

// A file that is written and synced under another name, and reaches `destination` by a rename. It
// is deleted if it never gets there.
class PartialFile {
 public:
  static constexpr const char* kExtension = ".partial";

  PartialFile(std::filesystem::path destination, std::span<const std::byte> bytes);
  PartialFile(const PartialFile&) = delete;
  PartialFile& operator=(const PartialFile&) = delete;
  ~PartialFile();

  // Both rename the file. After `move_in` the caller syncs the directory, once for many files.
  void move_in() const { std::filesystem::rename(path_, destination_); }
  void commit() const { rename_durably(path_, destination_); }

 private:
  std::filesystem::path destination_;
  std::filesystem::path path_;
};

}  // namespace hopd::daemon
