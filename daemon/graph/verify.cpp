#include "daemon/graph/verify.h"

#include <hopd/error.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "daemon/graph/views.h"
#include "libclient/protocol/attributes.h"

namespace hopd::daemon {
namespace {

// Checks that `offsets` climb from 0 to `end`, and returns the longest step.
std::uint64_t check_offsets(std::span<const std::uint64_t> offsets, std::uint64_t end) {
  require_sound(offsets.front() == 0 && offsets.back() == end,
                "its offsets do not span their array");
  std::uint64_t longest = 0;
  for (std::size_t i = 1; i < offsets.size(); ++i) {
    require_sound(offsets[i] >= offsets[i - 1], "its offsets are out of order");
    longest = std::max(longest, offsets[i] - offsets[i - 1]);
  }
  return longest;
}

void verify_topology(const GraphArrays& arrays, std::uint32_t relation) {
  const RelationEntry& entry = arrays.manifest().relations[relation];
  const std::uint64_t edges = arrays.manifest().stored_edges(relation);
  const CscArrays csc = csc_of(arrays, relation);
  const std::uint64_t longest = check_offsets(csc.offsets, edges);
  require_sound(entry.max_in_degree <= protocol::kMaxInDegree &&
                    (arrays.manifest().part ? longest <= entry.max_in_degree
                                            : longest == entry.max_in_degree),
                "its largest degree is wrong");
  std::uint32_t highest = 0;
  for (const std::uint32_t source : csc.sources) highest = std::max(highest, source);
  require_sound(edges == 0 || highest < arrays.manifest().node_types[entry.source_type].num_nodes,
                "an edge comes from a node that it lacks");
}

void verify_book(const GraphArrays& arrays, std::uint32_t type, const kernels::TypeView& view) {
  const kernels::PartIndex& part = view.part;
  const auto ends = arrays.array<const kernels::NodeId>(protocol::kRangeEnds, Domain::node, type);
  require_sound(part.ranks <= kernels::kMaxRanks && std::ranges::is_sorted(ends) &&
                    (ends.empty() || ends.back() == view.num_nodes),
                "its partition book is wrong");
  const auto row_nodes =
      arrays.array<const kernels::NodeId>(protocol::kHeldNodes, Domain::node, type);
  std::uint32_t rows = 0;
  for (kernels::NodeId node = 0; node < view.num_nodes; ++node) {
    const std::uint32_t owner = part.owner(node);
    const std::uint32_t row = part.row_of(node);
    require_sound(owner < part.ranks && (!part.holds(owner) || row != kernels::kNone),
                  "its partition book is wrong");
    if (row == kernels::kNone) continue;
    require_sound(row == rows++ && row < row_nodes.size() && row_nodes[row] == node,
                  "its rows are not those that its index says");
  }
  require_sound(rows == row_nodes.size(), "its index is cut short");
}

// Needs the partition book of the relation's targets to be sound.
void verify_degrees(const kernels::RelationView& relation) {
  const kernels::PartIndex& part = relation.part;
  std::uint32_t hubs = 0;
  for (kernels::NodeId node = 0; node < relation.csc.num_nodes; ++node) {
    kernels::ColumnOffset degree = part.degrees[node];
    if (degree == kernels::kHubDegree) {
      require_sound(hubs < part.num_hubs && part.hubs[hubs].node == node, "its hubs are wrong");
      degree = part.hubs[hubs++].degree;
    }
    const std::uint32_t row = part.row_of(node);
    require_sound(degree <= relation.csc.max_degree &&
                      (row == kernels::kNone || relation.csc.column(row).degree == degree),
                  "its degrees are wrong");
  }
  require_sound(hubs == part.num_hubs, "its index is cut short");
}

// One more than the highest edge id.
std::uint64_t edge_ids_used(kernels::CscView graph) {
  const std::uint64_t edges = graph.offsets[graph.num_nodes];
  if (graph.edge_ids == nullptr || edges == 0) return edges;
  return std::min(std::ranges::max(std::span(graph.edge_ids, edges)), UINT64_MAX - 1) + 1;
}

void verify_kept_rows(const GraphArrays& arrays, const ArrayEntry& attribute,
                      const ArrayEntry& index) {
  const std::uint64_t rows = arrays.manifest().stored_rows(attribute);
  const auto words = arrays.array<const kernels::KeptWord>(index.name, index.domain, index.owner);
  bool is_sound = index.first_row < rows && attribute.row_bytes() > 0 &&
                  words.size() == kernels::divide_up<std::uint64_t>(rows - index.first_row, 64);
  std::uint64_t kept = 0;
  for (const kernels::KeptWord word : words)
    is_sound &= word.kept_before == std::exchange(kept, kept + std::popcount(word.bits));
  require_sound(is_sound && attribute.bytes / attribute.row_bytes() == kept + 1,
                "an attribute does not match its index");
}

// `rows` has an entry for each owner in the attribute's domain.
void verify_attribute(const GraphArrays& arrays, const ArrayEntry& entry,
                      std::span<const std::uint64_t> rows) {
  verify_rows(arrays.manifest(), entry);
  require_sound(entry.shape[0] == rows[entry.owner], "an attribute does not match its counts");
  if (const ArrayEntry* const index = arrays.manifest().kept_rows_of(entry))
    verify_kept_rows(arrays, entry, *index);
}

}  // namespace

void verify_rows(const GraphManifest& manifest, const ArrayEntry& attribute) try {
  const std::uint64_t row_bytes = attribute.row_bytes();
  require_sound(attribute.owner < (attribute.domain == Domain::edge ? manifest.relations.size()
                                                                    : manifest.node_types.size()),
                "an attribute has no owner");
  if (manifest.kept_rows_of(attribute) != nullptr) return;
  require_sound(row_bytes == 0 ? attribute.bytes == 0
                               : attribute.bytes / row_bytes == manifest.stored_rows(attribute),
                "an attribute does not match its counts");
} catch (const DamagedGraph&) {
  throw;
} catch (const Error&) {
  throw NewerFormat("it has an attribute of a kind that this hopd does not know");
}

void verify_ids(const GraphArrays& arrays, std::uint32_t node_type) {
  const auto offsets =
      arrays.array<const std::uint64_t>(protocol::kIdOffsets, Domain::node, node_type);
  const auto holes =
      arrays.array<const std::uint32_t>(protocol::kUnusedIds, Domain::node, node_type);
  require_sound(
      std::ranges::adjacent_find(holes, std::greater_equal()) == holes.end() &&
          (holes.empty() || holes.back() < arrays.manifest().node_types[node_type].num_nodes),
      "its holes are out of order");
  if (offsets.empty()) return;
  check_offsets(offsets,
                arrays.array<const char>(protocol::kIdText, Domain::node, node_type).size());
}

void verify_graph(const GraphArrays& arrays) {
  const GraphManifest& manifest = arrays.manifest();
  const kernels::GraphView graph = view_of(arrays);
  std::vector<std::uint64_t> node_rows;
  std::vector<std::uint64_t> edge_rows;
  for (std::uint32_t i = 0; i < graph.types.size(); ++i) {
    verify_ids(arrays, i);
    if (graph.is_part) verify_book(arrays, i, graph.types[i]);
    node_rows.push_back(graph.types[i].num_nodes);
  }
  for (std::uint32_t i = 0; i < graph.relations.size(); ++i) {
    verify_topology(arrays, i);
    if (graph.is_part) verify_degrees(graph.relations[i]);
    edge_rows.push_back(manifest.relations[i].input_edges);
    require_sound(graph.is_part || edge_ids_used(graph.relations[i].csc) <= edge_rows.back(),
                  "an edge's id is past its count");
  }
  for (const ArrayEntry& entry : manifest.arrays) {
    if (entry.is_attribute())
      verify_attribute(arrays, entry, entry.domain == Domain::edge ? edge_rows : node_rows);
  }
}

}  // namespace hopd::daemon
