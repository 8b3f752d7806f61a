#pragma once

#include <filesystem>
#include <map>

#include "libclient/import/io/fault.h"
#include "libclient/import/io/input.h"

namespace hopd::import {

// The files of a folder, a zip or a tar, by their paths within it. If all lie in one folder of an
// archive, that is taken for the top. Failures throw Fault.
class Bundle {
 public:
  Bundle(const std::string& folder, const LoadLimits& limits);

  // What is not a regular file is first copied to a temporary one.
  explicit Bundle(Input& archive);

  static bool is_archive(Input& input);

  // In order, without hidden files.
  std::vector<std::string> names() const;
  bool has(const std::string& name) const;

  // In a folder, any regular file that the path leads to.
  bool can_open(const std::string& path) const;

  // What it is called, and the folder that was taken for its top.
  const std::string& title() const { return title_; }

  const LoadLimits& limits() const { return limits_; }

  // Returns use(the member, unpacked). A Fault gets the member's name as its place.
  template <class Use>
  auto read(const std::string& name, Use use) const try {
    Input input = open(name);
    return use(input);
  } catch (Fault& fault) {
    fault.where = protocol::printable(name) + (fault.where.empty() ? "" : ", ") + fault.where;
    throw;
  }

 private:
  Input open(const std::string& name) const;

  LoadLimits limits_;
  int depth_ = 0;
  std::string title_;
  std::filesystem::path folder_;
  std::shared_ptr<shm::Descriptor> archive_;
  std::map<std::string, std::size_t> members_;  // With their places in the archive.
};

// Whether a file is a README or a licence, and so holds no data.
bool is_notice(const std::string& name);

}  // namespace hopd::import
