#pragma once

#include <manifest_generated.h>

#include <filesystem>
#include <optional>

namespace hopd::daemon {

// Null if the manifest lacks the name.
const peers::ListingT* listing_of(const peers::ManifestT& manifest, std::string_view name);

// A copy of a table that holds others.
peers::ManifestT copy_of(const peers::ManifestT& manifest);

// The manifest that this rank has applied, on disk. The next is stored beside it before any graph
// is touched, so a crash in between is made good at the next start.
class ManifestFiles {
 public:
  explicit ManifestFiles(const std::filesystem::path& state_dir)
      : applied_(state_dir / "manifest"),
        next_(state_dir / "manifest.next"),
        spare_(state_dir / "manifest.spare") {}

  // A file that is missing or damaged gives nothing: the peers have the same.
  std::optional<peers::ManifestT> applied() const { return read(applied_); }
  std::optional<peers::ManifestT> next() const { return read(next_); }

  // These throw std::system_error.
  void store_next(const peers::ManifestT& manifest) const;
  void mark_applied() const;

 private:
  static std::optional<peers::ManifestT> read(const std::filesystem::path& path);

  std::filesystem::path applied_;
  std::filesystem::path next_;
  std::filesystem::path spare_;  // Gives up its room on a full disk, so that a drop can commit.
};

}  // namespace hopd::daemon
