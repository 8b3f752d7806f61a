#include "daemon/cluster/commit/manifest.h"

#include <spdlog/spdlog.h>
#include <xxhash.h>

#include <algorithm>
#include <fstream>

#include "daemon/disk/files.h"
#include "libclient/protocol/message.h"
#include "libclient/protocol/text.h"

namespace hopd::daemon {
namespace {

// A file is the FlatBuffer, then its XXH3-64.
constexpr std::size_t kChecksumBytes = sizeof(XXH64_hash_t);

constexpr std::size_t kSpareBytes = 256 << 10;

}  // namespace

const peers::ListingT* listing_of(const peers::ManifestT& manifest, std::string_view name) {
  const auto found =
      std::ranges::find_if(manifest.graphs, [&](const auto& each) { return each->name == name; });
  return found == manifest.graphs.end() ? nullptr : found->get();
}

std::optional<peers::ManifestT> ManifestFiles::read(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) return std::nullopt;
  const std::vector<std::uint8_t> bytes(std::istreambuf_iterator<char>(file), {});
  if (bytes.size() > kChecksumBytes) {
    const std::span body = std::span(bytes).first(bytes.size() - kChecksumBytes);
    const XXH64_hash_t checksum = XXH3_64bits(body.data(), body.size());
    if (std::memcmp(&checksum, body.data() + body.size(), kChecksumBytes) == 0) {
      peers::ManifestT manifest;
      protocol::Message<peers::Manifest>(body)->UnPackTo(&manifest);
      return manifest;
    }
  }
  spdlog::warn("{} is damaged; taking the peers' manifest", protocol::quote(path.native()));
  return std::nullopt;
}

void ManifestFiles::store_next(const peers::ManifestT& manifest) const {
  flatbuffers::FlatBufferBuilder packed;
  packed.Finish(peers::Manifest::Pack(packed, &manifest));
  const std::span body = protocol::bytes_of(packed);
  std::vector<std::uint8_t> bytes(body.begin(), body.end());
  const XXH64_hash_t checksum = XXH3_64bits(bytes.data(), bytes.size());
  bytes.resize(bytes.size() + kChecksumBytes);
  std::memcpy(bytes.data() + bytes.size() - kChecksumBytes, &checksum, kChecksumBytes);
  try {
    PartialFile(next_, std::as_bytes(std::span(bytes))).commit();
  } catch (const std::system_error&) {
    if (!std::filesystem::remove(spare_)) throw;
    PartialFile(next_, std::as_bytes(std::span(bytes))).commit();
  }
}

void ManifestFiles::mark_applied() const {
  rename_durably(next_, applied_);
  try {
    if (std::filesystem::exists(spare_)) return;
    PartialFile(spare_, std::vector<std::byte>(kSpareBytes)).commit();
  } catch (const std::system_error& error) {
    spdlog::debug("no room is kept for the next manifest: {}", protocol::printable(error.what()));
  }
}

}  // namespace hopd::daemon
