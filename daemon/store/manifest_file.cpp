#include "daemon/store/manifest_file.h"

#include <fmt/format.h>
#include <graph_manifest_generated.h>
#include <xxhash.h>

#include <bit>

#include "libclient/protocol/message.h"

namespace hopd::daemon {
namespace {

static_assert(std::endian::native == std::endian::little, "arrays are used as they are stored");

constexpr std::array<char, 8> kMagic{'h', 'o', 'p', 'd', 'g', 'r', 'p', 'h'};
constexpr std::uint32_t kMaxManifestBytes = 16 << 20;

std::uint64_t checksum_of(std::span<const std::byte> encoded) {
  return XXH3_64bits_withSeed(encoded.data(), encoded.size(), encoded.size());
}

}  // namespace

ManifestFile::ManifestFile(const std::filesystem::path& path) : rest(path) {
  const std::uint64_t size = std::filesystem::file_size(path);
  require_sound(size >= sizeof header, "it is too short to be a graph");
  rest.read(std::as_writable_bytes(std::span(&header, 1)));
  require_sound(header.magic == kMagic && header.format != 0, "it is not a hopd graph");
  if (header.format > kStoredFormat) {
    throw NewerFormat(fmt::format("it has format version {}, and this hopd reads up to {}",
                                  header.format, kStoredFormat));
  }
  require_sound(header.file_bytes == size, "it has been cut short or added to");
  require_sound(
      header.manifest_bytes <= std::min<std::uint64_t>(kMaxManifestBytes, size - sizeof header),
      "its manifest is damaged");
  encoded.resize(header.manifest_bytes);
  rest.read(encoded);
  // The checksum of format 1 covers the arrays too, and is checked as they are read.
  require_sound(header.format == 1 || header.checksum == checksum_of(encoded),
                "its checksum does not match");
  manifest = decode_manifest(encoded);
  const stored::Manifest& given = *stored::GetManifest(encoded.data());
  trail = {protocol::copy_of(given.recent_updates()), given.log()};
}

std::vector<std::byte> manifest_file_bytes(const GraphManifest& manifest,
                                           const UpdateTrail& trail) {
  std::vector<std::byte> bytes = encode(manifest, trail);
  const FileHeader header{kMagic, kStoredFormat, static_cast<std::uint32_t>(bytes.size()),
                          sizeof header + bytes.size(), checksum_of(bytes)};
  const auto head = std::as_bytes(std::span(&header, 1));
  bytes.insert(bytes.begin(), head.begin(), head.end());
  return bytes;
}

}  // namespace hopd::daemon
