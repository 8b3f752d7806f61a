#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace hopd::daemon {

// Enough to tell that someone else has changed a file, without reading it.
struct FileStamp {
  std::uintmax_t size = 0;
  std::filesystem::file_time_type written;

  bool operator==(const FileStamp&) const = default;
};

// Graph images on disk, one file each. Only a rename changes what a name holds, so a crash at any
// point leaves the old graph or the new. Failures throw std::system_error.
class Store {
 public:
  // Deletes what an interrupted load left behind.
  explicit Store(const std::filesystem::path& state_dir);

  const std::filesystem::path& dir() const { return dir_; }
  std::vector<std::string> names() const;
  std::filesystem::path path_of(const std::string& name) const;

  // Where a cluster's load waits, through restarts, for rank 0 to commit or abandon it.
  std::filesystem::path staged_path_of(const std::string& name, std::uint64_t ticket) const;
  bool has_staged(const std::string& name, std::uint64_t ticket) const;
  void discard_staged(const std::function<bool(std::uint64_t ticket)>& is_over) const;

  // Nothing if there is no file.
  std::optional<FileStamp> stamp_of(const std::string& name) const;

  // Notes that the name has a file, so that a later run can tell if that has gone. It cannot fail.
  void expect_file(const std::string& name) const;
  std::vector<std::string> names_expected() const;

  // With any files that were set aside.
  void remove(const std::string& name) const;

  // Keeps a damaged file where it is no longer read, and returns that path.
  std::filesystem::path set_aside(const std::string& name) const;
  std::multimap<std::string, std::filesystem::path> files_set_aside() const;  // By name.

 private:
  std::filesystem::path expected_dir() const { return dir_.parent_path() / "expected"; }

  std::filesystem::path dir_;
};

}  // namespace hopd::daemon
