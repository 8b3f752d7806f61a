#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "daemon/graph/arrays.h"

namespace hopd::daemon {

// Enough to tell that someone else has changed a file, without reading it.
struct FileStamp {
  std::uintmax_t size = 0;
  std::filesystem::file_time_type written;

  bool operator==(const FileStamp&) const = default;
};

using FileStamps = std::map<std::filesystem::path, FileStamp>;

// Nothing if there is no such file.
std::optional<FileStamp> stamp_of(const std::filesystem::path& path);

// Files that no manifest lists yet. Unless they are kept, they are deleted with this object, so
// that a full disk gets its room back.
class NewFiles {
 public:
  NewFiles() = default;
  NewFiles(NewFiles&&) = default;
  NewFiles& operator=(NewFiles&&) = delete;
  ~NewFiles();

  void add(std::filesystem::path path) { paths_.push_back(std::move(path)); }
  void keep() { paths_.clear(); }

 private:
  std::vector<std::filesystem::path> paths_;
};

// Graphs on disk. NAME.hopd is a graph's manifest, and the folder NAME.arrays has a file for each
// array, named by its digest. Only the rename of a manifest changes what a name holds, so a crash
// at any point leaves the old graph or the new. Failures throw std::system_error.
class Store {
 public:
  // Deletes what an interrupted load left behind.
  explicit Store(const std::filesystem::path& state_dir);

  const std::filesystem::path& dir() const { return dir_; }
  std::vector<std::string> names() const;
  std::filesystem::path path_of(const std::string& name) const;

  std::uint64_t bytes_on_disk(const std::string& name) const;

  struct Stored {
    GraphArrays arrays;
    std::uint32_t format;
    UpdateTrail trail;
  };

  // Checks every byte that it reads. With a `disk`, attributes stay in their files if they would
  // leave less than `kept_back` of the memory. Also throws DamagedGraph, and hopd::Error if
  // `budget` lacks the room.
  Stored read(const std::string& name, shm::Budget& budget, Disk* disk = nullptr,
              std::uint64_t kept_back = 0) const;

  // For each name whose manifest can be read, the memory without which it cannot be served.
  std::map<std::string, std::uint64_t> least_memory() const;

  // For a load of `name`: it makes files that `write_arrays` then moves into place.
  DiskTier tier_for_loading(const std::string& name, Disk& disk) const;

  // An array's file is not written again if it still matches its stamp in `intact`.
  [[nodiscard]] NewFiles write_arrays(const std::string& name, const GraphArrays& arrays,
                                      const FileStamps& intact) const;
  static void write_manifest(const std::filesystem::path& path, const GraphManifest& manifest,
                             const UpdateTrail& trail = {});

  // The folder of the name's arrays and logs.
  std::filesystem::path arrays_dir(const std::string& name) const;

  // Deletes the name's arrays and logs that no manifest lists. It cannot fail.
  void sweep(const std::string& name) const;

  // Where a cluster load's manifest waits, through restarts, for rank 0 to commit or abandon it.
  std::filesystem::path staged_path_of(const std::string& name, std::uint64_t ticket) const;
  // Returns the names that are then to be swept.
  std::vector<std::string> discard_staged(
      const std::function<bool(std::uint64_t ticket)>& is_over) const;

  // Stamps the name's manifest file and the files of `manifest`'s arrays. Skips any that is absent.
  FileStamps stamps_of(const std::string& name, const GraphManifest& manifest) const;

  // Leaves a marker from which a later run can tell that the manifest has gone. It cannot fail.
  void expect_file(const std::string& name) const;
  std::vector<std::string> names_expected() const;

  // Also deletes any manifests of the name that were set aside.
  void remove(const std::string& name) const;

  // Renames a damaged graph's manifest so that it is no longer read, and returns the new path.
  std::filesystem::path set_aside(const std::string& name) const;
  std::multimap<std::string, std::filesystem::path> files_set_aside() const;  // By name.

 private:
  void read_arrays(const std::string& name, GraphArrays& arrays) const;
  std::filesystem::path checked_path(const std::string& name, const ArrayEntry& entry) const;
  std::filesystem::path array_path(const std::string& name, const ArrayEntry& entry) const;
  std::filesystem::path expected_dir() const { return dir_.parent_path() / "expected"; }

  std::filesystem::path dir_;
};

}  // namespace hopd::daemon
