// A graph as one run of bytes, the same on disk and in shared memory: a header, a directory, then
// the arrays, each on its own pages so that it can be pinned on its own.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace hopd::shm {

inline constexpr std::uint32_t kImageVersion = 1;

// Ids are 32 bits wide, and their highest value means "none".
inline constexpr std::uint64_t kMaxNodes = 0xffffffff;
inline constexpr std::uint64_t kMaxInDegree = 0xffffffff;

// A relation's topology. Without edge ids, an edge's id is its place in the sources.
inline constexpr std::string_view kOffsets = "hopd.offsets";   // uint64, targets + 1
inline constexpr std::string_view kSources = "hopd.sources";   // uint32, one an edge
inline constexpr std::string_view kEdgeIds = "hopd.edge_ids";  // uint64, one an edge

// A node type's own ids, if they were mapped: node i's is text[offsets[i], offsets[i + 1]).
inline constexpr std::string_view kIdOffsets = "hopd.id_offsets";  // uint64, nodes + 1
inline constexpr std::string_view kIdText = "hopd.id_text";        // uint8

class ImageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// An image that may be sound, but that only a later release can read.
class NewerImageError : public ImageError {
 public:
  using ImageError::ImageError;
};

struct NodeTypeEntry {
  std::string name;
  std::uint64_t num_nodes = 0;
};

struct RelationEntry {
  std::string name;
  std::uint32_t source_type = 0;
  std::uint32_t target_type = 0;
  std::uint64_t num_edges = 0;
  std::uint64_t max_in_degree = 0;
};

enum class Domain : std::uint8_t { node, edge };

struct ArrayEntry {
  std::string name;
  Domain domain = Domain::node;
  std::uint32_t owner = 0;
  std::string dtype;
  std::vector<std::uint64_t> shape;
  std::uint64_t bytes = 0;
  std::uint64_t offset = 0;  // Set by lay_out.
};

struct Directory {
  std::array<std::uint64_t, 2> content{};  // A hash of what was loaded, and how.
  std::vector<NodeTypeEntry> node_types;
  std::vector<RelationEntry> relations;
  std::vector<ArrayEntry> arrays;
};

// Gives each array its offset, and returns the size of the image.
std::uint64_t lay_out(Directory& directory);

// Borrows an image's bytes. Writing through it needs a writable mapping.
class GraphImage {
 public:
  // Starts an image in zeroed memory of the size that lay_out returned.
  static GraphImage format(std::span<std::byte> bytes, const Directory& directory);

  // Checks the header and the directory, but reads no array. Throws ImageError.
  explicit GraphImage(std::span<std::byte> bytes);

  // Records the checksum, once the arrays are written.
  void finish() const;

  // Reads every byte. Afterwards no offset or id in the image leads outside it. Throws ImageError.
  void verify() const;

  const Directory& directory() const { return directory_; }
  const ArrayEntry* find(std::string_view name, Domain domain, std::uint32_t owner = 0) const;

  // Empty if there is no such array.
  template <class T>
  std::span<T> array(std::string_view name, Domain domain, std::uint32_t owner = 0) const {
    const ArrayEntry* const entry = find(name, domain, owner);
    if (entry == nullptr) return {};
    return {reinterpret_cast<T*>(bytes_.data() + entry->offset), entry->bytes / sizeof(T)};
  }

  // The parts of `verify` that concern one relation and one node type.
  void verify_topology(std::uint32_t relation) const;
  void verify_ids(std::uint32_t node_type) const;

 private:
  void check_array_sizes() const;

  std::span<std::byte> bytes_;
  Directory directory_;
};

}  // namespace hopd::shm
