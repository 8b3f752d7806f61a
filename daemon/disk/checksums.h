// An array's digest covers all of it. Its blocks have checksums too, so that a few can be read and
// trusted without the rest.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <vector>

struct XXH3_state_s;

namespace hopd::daemon {

using Digest = std::array<std::uint64_t, 2>;

// Direct I/O reads whole blocks, and this size suits every disk.
inline constexpr std::size_t kBlockBytes = 4096;

Digest digest_of(std::span<const std::byte> bytes);

// An array's last block may be short.
std::uint32_t checksum_of_block(std::span<const std::byte> block, std::uint64_t number);

struct Checksums {
  Digest digest{};
  std::vector<std::uint32_t> of_blocks;
};

// Takes an array in pieces of any size.
class Checksummer {
 public:
  Checksummer();
  void add(std::span<const std::byte> bytes);
  Checksums finish() &&;

 private:
  void add_block(std::span<const std::byte> block);

  std::shared_ptr<XXH3_state_s> whole_;
  std::vector<std::byte> partial_block_;
  std::vector<std::uint32_t> of_blocks_;
};

// Where the checksums of the array in `file` are kept.
std::filesystem::path checksums_path(const std::filesystem::path& file);

// Leaves the folder for the caller to sync. Throws std::system_error.
void write_checksums(const std::filesystem::path& file, const Checksums& checksums);

// Reads the checksums that are kept for `file`, or else all of `file` to compute them. Returns
// nothing if the file turns out not to have the digest. Throws std::system_error.
std::optional<Checksums> checksums_of(const std::filesystem::path& file, std::uint64_t bytes,
                                      Digest digest);

}  // namespace hopd::daemon
