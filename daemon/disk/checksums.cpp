#include "daemon/disk/checksums.h"

#include <xxhash.h>

#include <algorithm>

#include "daemon/disk/files.h"
#include "kernels/rules/types.h"

namespace hopd::daemon {
namespace {

namespace fs = std::filesystem;

// The file of checksums ends with this, which ties it to its array.
std::uint32_t seal_of(std::span<const std::uint32_t> of_blocks, Digest digest) {
  return checksum_of_block(std::as_bytes(of_blocks), digest[1]);
}

std::optional<Checksums> read_checksums(const fs::path& file, std::uint64_t bytes, Digest digest) {
  Checksums kept{digest};
  kept.of_blocks.resize(kernels::divide_up(bytes, kBlockBytes) + 1);
  const std::span content = std::as_writable_bytes(std::span(kept.of_blocks));
  std::error_code absent;
  if (fs::file_size(checksums_path(file), absent) != content.size()) return std::nullopt;
  FileReader(checksums_path(file)).read(content);
  const std::uint32_t seal = kept.of_blocks.back();
  kept.of_blocks.pop_back();
  if (seal != seal_of(kept.of_blocks, digest)) return std::nullopt;
  return kept;
}

}  // namespace

Digest digest_of(std::span<const std::byte> bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.high64, hash.low64};
}

std::uint32_t checksum_of_block(std::span<const std::byte> block, std::uint64_t number) {
  return static_cast<std::uint32_t>(XXH3_64bits(block.data(), block.size()) ^ number);
}

Checksummer::Checksummer() : whole_(XXH3_createState(), XXH3_freeState) {
  if (!whole_) throw std::bad_alloc();
  XXH3_128bits_reset(whole_.get());
}

void Checksummer::add_block(std::span<const std::byte> block) {
  of_blocks_.push_back(checksum_of_block(block, of_blocks_.size()));
}

void Checksummer::add(std::span<const std::byte> bytes) {
  XXH3_128bits_update(whole_.get(), bytes.data(), bytes.size());
  while (!bytes.empty()) {
    const std::span some = bytes.first(std::min(bytes.size(), kBlockBytes - partial_block_.size()));
    bytes = bytes.subspan(some.size());
    if (some.size() == kBlockBytes) {
      add_block(some);
      continue;
    }
    partial_block_.insert(partial_block_.end(), some.begin(), some.end());
    if (partial_block_.size() < kBlockBytes) continue;
    add_block(partial_block_);
    partial_block_.clear();
  }
}

Checksums Checksummer::finish() && {
  if (!partial_block_.empty()) add_block(partial_block_);
  const XXH128_hash_t hash = XXH3_128bits_digest(whole_.get());
  return {{hash.high64, hash.low64}, std::move(of_blocks_)};
}

fs::path checksums_path(const fs::path& file) { return fs::path(file).replace_extension(".sums"); }

void write_checksums(const fs::path& file, const Checksums& checksums) {
  std::vector<std::uint32_t> content = checksums.of_blocks;
  content.push_back(seal_of(checksums.of_blocks, checksums.digest));
  PartialFile(checksums_path(file), std::as_bytes(std::span(content))).move_in();
}

std::optional<Checksums> checksums_of(const fs::path& file, std::uint64_t bytes, Digest digest) {
  if (std::optional<Checksums> kept = read_checksums(file, bytes, digest)) return kept;
  constexpr std::uint64_t kPieceBytes = 1 << 20;
  const FileReader reader(file);
  Checksummer checksummer;
  for (std::vector<std::byte> piece; bytes > 0; bytes -= piece.size()) {
    piece.resize(std::min(bytes, kPieceBytes));
    reader.read(piece);
    checksummer.add(piece);
  }
  Checksums computed = std::move(checksummer).finish();
  if (computed.digest != digest) return std::nullopt;
  return computed;
}

}  // namespace hopd::daemon
