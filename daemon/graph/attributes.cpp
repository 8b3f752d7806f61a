#include "daemon/graph/attributes.h"

#include <hopd/error.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "daemon/graph/graph.h"
#include "daemon/graph/hot_columns.h"
#include "daemon/graph/views.h"
#include "kernels/hotness.h"
#include "libclient/protocol/attributes.h"

namespace hopd::daemon {
namespace {

static_assert(protocol::kMaxRowBytes == kernels::kMaxRowBytes);

// The daemon does not know how the graph will be trained on. The order of the nodes by hotness
// depends little on that.
constexpr float kUsualSeeds = 1024;
constexpr std::array<std::uint32_t, 3> kUsualFanouts{15, 10, 5};

constexpr std::size_t kPieceBytes = std::size_t{32} << 20;

// One more than the highest edge id.
std::uint64_t edge_ids_used(kernels::CscView graph) {
  const std::uint64_t edges = graph.offsets[graph.num_nodes];
  if (graph.edge_ids == nullptr || edges == 0) return edges;
  return std::min(std::ranges::max(std::span(graph.edge_ids, edges)), UINT64_MAX - 1) + 1;
}

kernels::AttributeView table_view(const shm::Directory& directory, std::size_t index,
                                  std::uint64_t least_rows) try {
  const shm::ArrayEntry& entry = directory.arrays[index];
  const std::uint64_t row_bytes = row_bytes_of(entry);
  if (entry.shape[0] < least_rows ||
      (row_bytes > 0 && entry.bytes / row_bytes != rows_held(directory, entry))) {
    throw shm::ImageError("an attribute does not match its counts");
  }
  return {.row_bytes = static_cast<std::uint32_t>(row_bytes),
          .list = {entry.domain == shm::Domain::edge, static_cast<std::uint16_t>(entry.owner)},
          .index = static_cast<std::uint16_t>(index)};
} catch (const Error&) {
  throw shm::NewerImageError("it has an attribute of a kind that this hopd does not know");
}

}  // namespace

bool is_attribute(const shm::ArrayEntry& entry) {
  return !entry.name.starts_with(protocol::kOwnPrefix);
}

std::uint64_t row_bytes_of(const shm::ArrayEntry& attribute) {
  return protocol::checked_row_bytes(attribute.name, attribute.dtype, attribute.shape);
}

std::uint64_t rows_held(const shm::Directory& directory, const shm::ArrayEntry& attribute) {
  const std::optional<shm::PartEntry>& part = directory.part;
  if (!part) return attribute.shape[0];
  if (attribute.domain == shm::Domain::node) return directory.node_types[attribute.owner].held_rows;
  return kernels::edge_rows_on(part->rank, part->ranks,
                               directory.relations[attribute.owner].input_edges);
}

AttributePlacer::AttributePlacer(const shm::GraphImage& image, const std::shared_ptr<void>& mapping,
                                 const kernels::GraphView& in_host_memory)
    : image_(image), graph_(in_host_memory) {
  const shm::Directory& directory = image.directory();
  std::map<std::uint32_t, std::uint64_t> edge_rows;
  const auto least_rows = [&](const shm::ArrayEntry& entry) -> std::uint64_t {
    const bool of_edges = entry.domain == shm::Domain::edge;
    if (entry.owner >= (of_edges ? graph_.relations.size() : graph_.types.size())) {
      throw shm::ImageError("an attribute has no owner");
    }
    if (!of_edges) return graph_.types[entry.owner].num_nodes;
    if (graph_.is_part) return directory.relations[entry.owner].input_edges;
    if (!edge_rows.contains(entry.owner)) {
      edge_rows[entry.owner] = edge_ids_used(graph_.relations[entry.owner].csc);
    }
    return edge_rows[entry.owner];
  };
  for (std::size_t i = 0; i < directory.arrays.size(); ++i) {
    const shm::ArrayEntry& entry = directory.arrays[i];
    if (!is_attribute(entry)) continue;
    tables_.push_back({i,
                       table_view(directory, i, least_rows(entry)),
                       {image.array<std::byte>(entry.name, entry.domain, entry.owner), mapping}});
  }
  std::ranges::sort(tables_, {}, [](const Table& table) { return table.host.bytes.size(); });
}

void AttributePlacer::place_on(Device& device, Placement& placement) {
  placement.attributes.resize(image_.directory().arrays.size());
  std::map<std::uint32_t, std::vector<const Table*>> pinned;  // By type.
  std::uint64_t pinned_bytes = 0;
  for (Table& table : tables_) {
    PlacedArray placed = device.place(table.host);
    placement.attributes[table.index] = table.view;
    placement.attributes[table.index].rows = placed.address;
    if (placed.pinned_bytes > 0 && !table.view.list.of_edges) {
      pinned[table.view.list.owner].push_back(&table);
      pinned_bytes += table.host.bytes.size();
    }
    placement.keep(std::move(placed));
  }
  const shm::Budget& budget = device.graph_budget();
  std::uint64_t room = budget.limit() - budget.used();
  for (const auto& [type, tables] : pinned) {
    room -= std::min(room, (rows_of(type) / 32 + 1) * sizeof(kernels::HeldWord));
  }
  // Each type gets the same share of its rows.
  for (const auto& [type, tables] : pinned) {
    auto count = static_cast<std::uint64_t>(__uint128_t{rows_of(type)} *
                                            std::min(room, pinned_bytes) / pinned_bytes);
    // Trainers on the card may have left less than the budget says.
    while (count > 0 && !copy_hottest(type, count, tables, device, placement)) count /= 2;
  }
}

std::uint64_t AttributePlacer::rows_of(std::uint32_t type) const {
  return graph_.is_part ? image_.directory().node_types[type].held_rows
                        : graph_.types[type].num_nodes;
}

// A part cannot follow a sample's hops, and a typed graph does not know its seeds' type. So they
// count their own edges from each node.
std::vector<float> AttributePlacer::measure_hotness(std::uint32_t type) const {
  if (!graph_.is_part && graph_.is_plain()) {
    const float chance = std::min(kUsualSeeds / static_cast<float>(graph_.num_nodes()), 1.0F);
    return kernels::hotness_on_cpu(graph_.relations[0].csc, std::vector(graph_.num_nodes(), chance),
                                   kUsualFanouts);
  }
  return edges_from_each(image_, graph_, type);
}

// In rising order.
std::vector<kernels::NodeId> AttributePlacer::hottest(std::uint32_t type, std::uint64_t count) {
  std::vector<float>& hotness = hotness_[type];
  if (hotness.empty()) hotness = measure_hotness(type);
  std::vector<kernels::NodeId> nodes(hotness.size());
  std::iota(nodes.begin(), nodes.end(), 0);
  std::ranges::nth_element(nodes, nodes.begin() + static_cast<std::ptrdiff_t>(count),
                           std::greater(), [&](kernels::NodeId node) { return hotness[node]; });
  nodes.resize(count);
  std::ranges::sort(nodes);
  return nodes;
}

// All or nothing.
bool AttributePlacer::copy_hottest(std::uint32_t type, std::uint64_t count,
                                   const std::vector<const Table*>& pinned, Device& device,
                                   Placement& placement) {
  const std::vector<kernels::NodeId> nodes = hottest(type, count);
  const std::vector<kernels::HeldWord> index = index_of_held(nodes, rows_of(type));
  const auto index_bytes = std::as_bytes(std::span(index));
  std::vector copies{device.copy_in(index_bytes.size(), [&] { return index_bytes; })};
  for (const Table* table : pinned) {
    const std::uint64_t row_bytes = table->view.row_bytes;
    std::vector<std::byte> piece;
    auto next = nodes.begin();
    copies.push_back(device.copy_in(count * row_bytes, [&] {
      for (piece.clear(); next != nodes.end() && piece.size() < kPieceBytes; ++next) {
        const std::span row = table->host.bytes.subspan(*next * row_bytes, row_bytes);
        piece.insert(piece.end(), row.begin(), row.end());
      }
      return std::span<const std::byte>(piece);
    }));
  }
  if (std::ranges::count(copies, nullptr, &PlacedArray::address) > 0) return false;

  for (std::size_t i = 0; i < pinned.size(); ++i) {
    kernels::AttributeView& view = placement.attributes[pinned[i]->index];
    view.hot = reinterpret_cast<const kernels::HeldWord*>(copies[0].address);
    view.hot_rows = copies[i + 1].address;
  }
  for (PlacedArray& copy : copies) placement.keep(std::move(copy));
  return true;
}

}  // namespace hopd::daemon
