// A graph that has been read into the client's memory, and not yet sent to the daemon.
#pragma once

#include <hopd/client.h>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace hopd::import {

struct AttributeFile {
  AttributeInfo info;
  std::vector<char> values;
  bool has_dates = false;          // Dates are microseconds since 1970.
  const void* borrowed = nullptr;  // A caller's array, in place of `values`.

  // Or else rows that lie in mapped files, which `owners` keeps.
  std::vector<AttributePart> parts{};
  std::vector<std::shared_ptr<const void>> owners{};

  template <class T>
  static AttributeFile of(std::string name, DType dtype, const std::vector<T>& values,
                          std::vector<std::int64_t> shape = {}) {
    if (shape.empty()) shape = {std::ssize(values)};
    const auto* const bytes = reinterpret_cast<const char*>(values.data());
    return {{std::move(name), dtype, std::move(shape)}, {bytes, bytes + values.size() * sizeof(T)}};
  }

  AttributeView view() const {
    return {info, borrowed != nullptr ? borrowed : values.data(), parts};
  }
};

using Splits = std::map<std::string, std::vector<std::int64_t>>;

// Says which numbers count as nodes when a file's ids are kept as node numbers.
enum class NodeRange : std::uint8_t {
  stated,      // Every number below a count that the user or the format gave.
  to_largest,  // Every number up to the largest id, as in an array.
  named,       // Only the ids that a file names. The other numbers are holes.
};

struct NodeFile {
  std::string type;  // Empty in a plain graph, like an EdgeFile's relation.
  std::uint64_t num_nodes = 0;
  std::vector<std::string> ids;  // Empty if the file's ids were kept.
  std::vector<AttributeFile> attrs;
  Splits splits;
  NodeRange range = NodeRange::stated;
  std::vector<std::uint32_t> edgeless;  // Nodes that the file lists on their own.
  std::vector<std::uint32_t> holes;     // Unused node numbers, in ascending order.
  std::string why_mapped;               // A reason for the user, such as "as asked".

  // For an update's files: the graph that has the other nodes. It helps to tell ids from headers.
  struct Elsewhere {
    std::function<bool(std::string_view)> has;
    bool has_names = false;  // Whether some id is no integer.
    bool is_mapped = false;
  };
  Elsewhere elsewhere{};
};

struct EdgeFile {
  std::string relation;
  std::vector<std::uint32_t> sources;
  std::vector<std::uint32_t> targets;
  std::vector<AttributeFile> attrs;
  // A caller's sources and targets, in place of the two vectors. They have not been checked.
  std::optional<std::pair<IdView, IdView>> borrowed{};
};

// Whether an edge's reverse belongs to the graph, by its format's rules.
enum class Reverses : std::uint8_t { unknown, to_add, included };

// Messages for the user about a load. They are safe to print.
struct Remarks {
  std::vector<std::string> notes;     // How a file was understood.
  std::vector<std::string> warnings;  // What was left out, or may not be as it was meant.

  // Appends `others`, each prefixed with `about` unless that is empty.
  void add(const Remarks& others, const std::string& about = {});

  void lead_with(std::string note) { notes.insert(notes.begin(), std::move(note)); }
};

struct GraphFile {
  std::vector<NodeFile> types;
  std::vector<EdgeFile> relations;
  Remarks remarks;
  std::string weight_attr;
  std::string time_attr;
  bool times_are_dates = false;
  Reverses reverses = Reverses::unknown;
  bool coalesce = false;      // Some edges are repeats that only fill unused edge ids.
  bool counts_nodes = false;  // The format numbers the nodes, so ids are never mapped.

  static GraphFile plain() { return {{NodeFile{}}, {EdgeFile{}}}; }
  bool is_typed() const { return !types.front().type.empty(); }

  // Adds the type if it is new.
  NodeFile& type(const std::string& name);

  void reverse_edges();

  // Copies borrowed sources and targets into the vectors. Throws hopd::Error for an invalid id.
  void own_ends();

  // Node i of `type` becomes numbers[i] in the edges. Does nothing if `numbers` is empty.
  void renumber(const std::string& type, std::span<const std::uint32_t> numbers);

  // Adds what the format asks for to `options`, and says so in the notes if it overrides them.
  void complete(LoadOptions& options);

  Graph load(const Client& client, const std::string& name, const LoadOptions& options) const;

  // As one trainer's share, it has no holes, and only a stated count of nodes is that of the whole.
  Share as_share() const;
};

// Row i of the result is row rows[i] of `edges`.
EdgeFile edges_at(const EdgeFile& edges, std::span<const std::uint64_t> rows);

// Replaces any attribute of the same name.
void add_attribute(std::vector<AttributeFile>& attrs, AttributeFile attribute);

// Row i of the result is row rows[i] of `array`.
AttributeFile rows_of(const AttributeFile& array, std::span<const std::uint64_t> rows);

// The least count of nodes that holds all of `ids`.
std::uint64_t nodes_needed_for(std::span<const std::uint32_t> ids);

// Both throw Fault if the count is past the limit.
void check_node_count(std::uint64_t nodes, const LoadLimits& limits);
void check_edge_count(std::uint64_t edges, const LoadLimits& limits);

}  // namespace hopd::import
