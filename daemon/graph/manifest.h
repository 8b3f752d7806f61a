// What one version of a graph is made of: its node types, its relations, and a list of arrays.
#pragma once

#include <hopd/error.h>
#include <wire_generated.h>

#include <array>
#include <optional>
#include <span>
#include <stdexcept>

#include "daemon/disk/checksums.h"
#include "libclient/protocol/array_names.h"

namespace hopd::daemon {

using wire::Domain;

inline constexpr std::uint64_t kPageBytes = 4096;

// Far past any memory, and small enough that no size computed from it wraps.
inline constexpr std::uint64_t kMostEdges = std::uint64_t{1} << 48;

// `cause` reads like "its checksum does not match".
class DamagedGraph : public Error {
 public:
  explicit DamagedGraph(const std::string& cause)
      : Error(ErrorCode::invalid_argument, "the graph is not sound: " + cause + "."),
        cause_(cause) {}
  const char* cause() const { return cause_.what(); }

 private:
  std::runtime_error cause_;
};

// A graph that may be sound, but that only a later release can read.
class NewerFormat : public DamagedGraph {
 public:
  using DamagedGraph::DamagedGraph;
};

inline void require_sound(bool holds, const char* fault) {
  if (!holds) throw DamagedGraph(fault);
}

// One rank's entry in the array kShares.
struct Share {
  std::uint64_t nodes;  // The nodes that the rank owns. `edges` counts the edges into them.
  std::uint64_t edges;
  std::uint64_t cut_edges;  // The edges among `edges` whose source another rank owns.
  std::uint64_t copied_nodes;
  std::uint64_t copied_edges;
  std::uint64_t host_bytes;
};

struct NodeTypeEntry {
  std::string name;
  std::uint64_t num_nodes = 0;
  std::uint64_t held_nodes = 0;  // In a part: the nodes that it owns or has a copy of.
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
  std::uint64_t held_edges = 0;   // In a part: the edges into the nodes that it holds.
};

struct ArrayEntry {
  std::string name;
  Domain domain = Domain::node;
  std::uint32_t owner = 0;
  std::string dtype;
  std::vector<std::uint64_t> shape;
  std::uint64_t bytes = 0;
  Digest digest{};          // Of its bytes, once they are complete.
  std::string stored_as{};  // Empty unless the rows are narrower than `dtype`.
  double largest_error = 0;
  std::uint64_t first_row = 0;  // For an index of kept rows.

  bool is_attribute() const;

  // As stored. Only for an attribute. Throws hopd::Error if its types or shape are invalid.
  std::uint64_t row_bytes() const;
};

struct PartEntry {
  std::uint32_t rank = 0;
  std::uint32_t ranks = 0;
  std::uint64_t layout = 0;  // A hash of how it was partitioned.
  std::string method;
  std::uint32_t replicas = 1;  // See kernels::holds_part.
};

struct EdgeOptions {
  bool undirected = false;
  bool coalesce = false;
  bool are_inferred = false;
};

struct GraphManifest {
  Digest content{};  // A hash of what was loaded, and how. Each update replaces its second word.
  std::vector<NodeTypeEntry> node_types;
  std::vector<RelationEntry> relations;
  std::vector<ArrayEntry> arrays;
  std::optional<PartEntry> part;
  std::uint32_t loaded_by = 0;
  std::optional<EdgeOptions> edge_options{};  // Unknown for a part that was stored in format 1.
  bool is_temporary = false;
  std::uint64_t updates = 0;

  const ArrayEntry* find(std::string_view name, Domain domain, std::uint32_t owner = 0) const;
  std::size_t index_of(const ArrayEntry& entry) const { return &entry - arrays.data(); }

  // Null unless compaction has left out some of the attribute's rows.
  const ArrayEntry* kept_rows_of(const ArrayEntry& attribute) const;

  // Whether loading that content would give this graph.
  bool holds(Digest loaded) const;

  // A hash of all that a client must know to read a batch or to write an update.
  std::uint64_t schema() const;

  // A part's version includes the layout, so that no rank mistakes one partitioning for another.
  std::uint64_t version() const { return content[1] ^ (part ? part->layout : 0); }

  // The memory that the arrays would take with none on disk, each in whole pages.
  std::uint64_t host_bytes() const;

  std::uint64_t stored_nodes(std::uint32_t type) const;
  std::uint64_t stored_edges(std::uint32_t relation) const;

  // An attribute has the whole graph's shape even in a part, which stores only this many rows.
  std::uint64_t stored_rows(const ArrayEntry& attribute) const;
};

// Numbers the nodes of all types consecutively. Returns each type's first number, then the total.
std::vector<std::uint64_t> first_nodes(const std::vector<NodeTypeEntry>& types);

// What a relation's arrays depend on, besides the manifest's counts.
struct RelationForm {
  bool edge_ids = false;
  std::uint64_t hubs = 0;  // In a part.
};

// Adds the entries for each relation's arrays and, in a part, for its index of nodes. `ranges` says
// that the nodes are partitioned by range.
void add_topology_arrays(GraphManifest& manifest, const std::vector<RelationForm>& forms,
                         bool ranges = false);

// What a manifest's file says besides: see graph_manifest.fbs.
struct UpdateTrail {
  std::vector<std::uint64_t> recent{};
  std::uint64_t log = 0;
};

std::vector<std::byte> encode(const GraphManifest& manifest, const UpdateTrail& trail = {});

// Throws DamagedGraph unless the arrays are those that the counts call for.
GraphManifest decode_manifest(std::span<const std::byte> bytes);

}  // namespace hopd::daemon
