#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace hopd::daemon {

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

  void remove(const std::string& name) const;

  // Keeps a damaged file where it is no longer read, and returns that path.
  std::filesystem::path set_aside(const std::string& name) const;

 private:
  std::filesystem::path dir_;
};

}  // namespace hopd::daemon
