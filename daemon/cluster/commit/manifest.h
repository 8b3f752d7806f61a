#pragma once

#include <manifest_generated.h>

#include <filesystem>
#include <optional>

namespace hopd::daemon {

// Null if the manifest lacks the name.
const peers::ListingT* listing_of(const peers::ManifestT& manifest, std::string_view name);

// Stores the manifest that this rank has applied. The next one is stored beside it before any graph
// is touched, so that a restart can finish a change that a crash interrupted.
class ManifestFiles {
 public:
  explicit ManifestFiles(const std::filesystem::path& state_dir)
      : applied_(state_dir / "manifest"),
        next_(state_dir / "manifest.next"),
        spare_(state_dir / "manifest.spare") {}

  // These return nothing for a missing or damaged file. The peers then supply the manifest.
  std::optional<peers::ManifestT> applied() const { return read(applied_); }
  std::optional<peers::ManifestT> next() const { return read(next_); }

  // These throw std::system_error.
  void store_next(const peers::ManifestT& manifest) const;
  void mark_applied() const;

 private:
  static std::optional<peers::ManifestT> read(const std::filesystem::path& path);

  std::filesystem::path applied_;
  std::filesystem::path next_;
  std::filesystem::path spare_;  // Deleted to make room on a full disk, so a drop can commit.
};

}  // namespace hopd::daemon
