// A graph as one run of bytes, the same on disk and in shared memory: a header, a directory, then
// the arrays, each on its own pages so that it can be pinned on its own.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace hopd::shm {

inline constexpr std::uint32_t kImageVersion = 1;

// Of all types together. Ids are 32 bits wide, and their highest value means "none".
inline constexpr std::uint64_t kMaxNodes = 0xffffffff;
inline constexpr std::uint64_t kMaxInDegree = 0xffffffff;

// A relation's topology. Without edge ids, an edge's id is its place in the sources.
inline constexpr std::string_view kOffsets = "hopd.offsets";   // uint64, targets + 1
inline constexpr std::string_view kSources = "hopd.sources";   // uint32, one an edge
inline constexpr std::string_view kEdgeIds = "hopd.edge_ids";  // uint64, one an edge

// One an edge, if the relation has weights or times: see kernels/rules/weights.h.
inline constexpr std::string_view kLogWeights = "hopd.log_weights";  // uint32
inline constexpr std::string_view kWeightSums = "hopd.weight_sums";  // uint64
inline constexpr std::string_view kTimes = "hopd.times";  // int64, rising within a column

// A part's topology has a column, or row, only for the nodes that it owns or has a copy of. Each of
// its node types also has these, but only one of the last two.
inline constexpr std::string_view kRowNodes = "hopd.row_nodes";    // uint32, rows
inline constexpr std::string_view kHeld = "hopd.held";             // uint32, 2 for 32 nodes
inline constexpr std::string_view kOwners = "hopd.owners";         // uint8, nodes
inline constexpr std::string_view kRangeEnds = "hopd.range_ends";  // uint32, ranks

// Each of its relations has these, but the first only without kEdgeIds.
inline constexpr std::string_view kFirstEdgeIds = "hopd.first_edge_ids";  // uint64, rows
inline constexpr std::string_view kDegrees = "hopd.degrees";              // uint8, targets
inline constexpr std::string_view kHubs = "hopd.hubs";                    // uint32, 2 a hub

// Under the first relation, for the whole graph: uint64, a Share a rank.
inline constexpr std::string_view kShares = "hopd.shares";

struct Share {
  std::uint64_t nodes;  // Those that the rank owns, and the edges into them.
  std::uint64_t edges;
  std::uint64_t cut_edges;  // Those of them from another rank's node.
  std::uint64_t copied_nodes;
  std::uint64_t copied_edges;
  std::uint64_t host_bytes;
};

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
  std::uint64_t held_rows = 0;  // In a part.
};

// The attributes that a relation's weights and times were taken from. Empty if it has none.
struct EdgeRoles {
  std::string weight_attr;
  std::string time_attr;
  bool times_of_nodes = false;
  bool times_are_dates = false;

  bool has_weights() const { return !weight_attr.empty(); }
  bool has_times() const { return !time_attr.empty(); }
};

struct RelationEntry {
  std::string name;
  std::uint32_t source_type = 0;
  std::uint32_t target_type = 0;
  std::uint64_t num_edges = 0;
  std::uint64_t max_in_degree = 0;
  EdgeRoles roles;
  std::uint64_t input_edges = 0;  // Every edge id is below it.
  std::uint64_t held_edges = 0;   // In a part.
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

struct PartEntry {
  std::uint32_t rank = 0;
  std::uint32_t ranks = 0;
  std::uint64_t layout = 0;  // A hash of how it was partitioned.
  std::string method;
};

struct Directory {
  std::array<std::uint64_t, 2> content{};  // A hash of what was loaded, and how.
  std::vector<NodeTypeEntry> node_types;
  std::vector<RelationEntry> relations;
  std::vector<ArrayEntry> arrays;
  std::optional<PartEntry> part;
  std::uint32_t loaded_by = 0;
};

// Where each type begins if all their nodes are counted through, and where the last ends.
std::vector<std::uint64_t> first_nodes(const std::vector<NodeTypeEntry>& types);

// What a relation's arrays depend on, besides the directory's counts.
struct RelationForm {
  bool edge_ids = false;
  std::uint64_t hubs = 0;  // In a part.
};

// Lists the arrays of every relation, and a part's index. `ranges` is for a part.
void add_topology_arrays(Directory& directory, const std::vector<RelationForm>& forms,
                         bool ranges = false);

// Gives each array its offset, and returns the size of the image.
std::uint64_t lay_out(Directory& directory);

// The bytes with which such an image starts, but for its checksum.
std::vector<std::byte> image_head(const Directory& directory, std::uint64_t image_bytes);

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
