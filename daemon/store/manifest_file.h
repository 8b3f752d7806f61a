// The file NAME.hopd: a header, and then a GraphManifest. docs/formats.md gives its bytes.
#pragma once

#include <array>

#include "daemon/disk/files.h"
#include "daemon/graph/manifest.h"

namespace hopd::daemon {

inline constexpr std::uint32_t kStoredFormat = 2;

struct FileHeader {
  std::array<char, 8> magic;
  std::uint32_t format;
  std::uint32_t manifest_bytes;
  std::uint64_t file_bytes;
  std::uint64_t checksum;  // XXH3-64 of all that follows the header, seeded with manifest_bytes.
};

// A file whose header and manifest have been read. In format 1 the arrays follow them.
struct ManifestFile {
  // Throws DamagedGraph, NewerFormat or std::system_error.
  explicit ManifestFile(const std::filesystem::path& path);

  FileReader rest;
  FileHeader header{};
  std::vector<std::byte> encoded;
  GraphManifest manifest;
  UpdateTrail trail;
};

std::vector<std::byte> manifest_file_bytes(const GraphManifest& manifest,
                                           const UpdateTrail& trail = {});

}  // namespace hopd::daemon
