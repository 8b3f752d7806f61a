#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace hopd::daemon {

// Graph images on disk, one file each. Only a rename changes what a name holds, so a crash at any
// point leaves the old graph or the new. Failures throw std::system_error.
class Store {
 public:
  // Deletes what an interrupted load left behind.
  explicit Store(const std::filesystem::path& state_dir);

  std::vector<std::string> names() const;
  std::filesystem::path path_of(const std::string& name) const;

  // `image` has the file's size.
  void read(const std::string& name, std::span<std::byte> image) const;

  // On disk, but not under its name until `commit`. Deleted if it never gets there.
  class Staged {
   public:
    Staged(const Store& store, const std::string& name, std::span<const std::byte> image);
    Staged(const Staged&) = delete;
    Staged& operator=(const Staged&) = delete;
    ~Staged();

    void commit() const;

   private:
    std::filesystem::path path_;
    std::filesystem::path destination_;
  };

  void remove(const std::string& name) const;

  // Keeps a damaged file where it is no longer read, and returns that path.
  std::filesystem::path set_aside(const std::string& name) const;

 private:
  std::filesystem::path dir_;
};

}  // namespace hopd::daemon
