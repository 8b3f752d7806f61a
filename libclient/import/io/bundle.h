#pragma once

#include <filesystem>
#include <map>

#include "libclient/import/io/fault.h"
#include "libclient/import/io/input.h"

namespace hopd::import {

// The files of a folder, a zip or a tar, by their relative paths. If an archive keeps all its files
// in one folder, paths are relative to that folder. Failures throw Fault.
class Bundle {
 public:
  Bundle(const std::string& folder, const LoadLimits& limits);

  // An archive that is piped, compressed or nested is first copied to a temporary file.
  explicit Bundle(Input& archive);

  static bool is_archive(Input& input);

  // The names are sorted, and hidden files are left out.
  std::vector<std::string> names() const;
  bool has(const std::string& name) const;

  // Unlike `has`, this accepts any path from a folder to a regular file, even a hidden one.
  bool can_open(const std::string& path) const;

  // The folder's or archive's name, followed by any top folder that was stripped from the paths.
  const std::string& title() const { return title_; }

  const LoadLimits& limits() const { return limits_; }

  // Returns use(the member, unpacked). A Fault gets the member's name as its place.
  template <class Use>
  auto read(const std::string& name, Use use) const {
    return within(protocol::printable(name), [&] {
      Input input = open(name);
      return use(input);
    });
  }

 private:
  Input open(const std::string& name) const;

  LoadLimits limits_;
  int depth_ = 0;
  std::string title_;
  std::filesystem::path folder_;
  std::shared_ptr<shm::Descriptor> archive_;
  std::map<std::string, std::size_t> members_;  // Maps each name to its index in the archive.
};

// Whether a file is a README or a licence, and so holds no data.
bool is_notice(const std::string& name);

}  // namespace hopd::import
