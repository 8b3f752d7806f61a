#include "daemon/catalog/tables.h"

#include <hopd/error.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "daemon/catalog/graph.h"
#include "daemon/catalog/part.h"
#include "kernels/hotness.h"
#include "libclient/protocol/attributes.h"

namespace hopd::daemon {
namespace {

static_assert(protocol::kMaxRowBytes == kernels::kMaxRowBytes &&
              protocol::kMaxArrays == kernels::kMaxTables);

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

kernels::TableView view_of(const shm::Directory& directory, std::size_t index,
                           std::uint64_t least_rows) try {
  const shm::ArrayEntry& entry = directory.arrays[index];
  const std::uint64_t row_bytes = row_bytes_of(entry);
  if (entry.shape[0] < least_rows ||
      (row_bytes > 0 && entry.bytes / row_bytes != rows_held(directory, entry))) {
    throw shm::ImageError("an attribute does not match its counts");
  }
  return {.row_bytes = static_cast<std::uint32_t>(row_bytes),
          .of_edges = entry.domain == shm::Domain::edge,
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
  if (attribute.domain == shm::Domain::node) return part->rows;
  return kernels::edge_rows_on(part->rank, part->ranks, part->input_edges);
}

TablePlacer::TablePlacer(const shm::GraphImage& image, const std::shared_ptr<void>& mapping,
                         kernels::CscView in_host_memory)
    : image_(image), graph_(in_host_memory), node_rows_(csc_of(image).offsets.size() - 1) {
  const shm::Directory& directory = image.directory();
  std::optional<std::uint64_t> edge_rows;
  if (directory.part) edge_rows = directory.part->input_edges;
  for (std::size_t i = 0; i < directory.arrays.size(); ++i) {
    const shm::ArrayEntry& entry = directory.arrays[i];
    if (!is_attribute(entry)) continue;
    const bool of_edges = entry.domain == shm::Domain::edge;
    if (of_edges && !edge_rows) edge_rows = edge_ids_used(graph_);
    tables_.push_back({i,
                       view_of(directory, i, of_edges ? edge_rows.value_or(0) : graph_.num_nodes),
                       {image.array<std::byte>(entry.name, entry.domain), mapping}});
  }
  std::ranges::sort(tables_, {}, [](const Table& table) { return table.host.bytes.size(); });
}

void TablePlacer::place_on(Device& device, Placement& placement) {
  placement.tables.resize(image_.directory().arrays.size());
  std::vector<const Table*> pinned;
  std::uint64_t node_bytes = 0;
  for (Table& table : tables_) {
    PlacedArray placed = device.place(table.host);
    placement.tables[table.index] = table.view;
    placement.tables[table.index].rows = placed.address;
    if (placed.pinned_bytes > 0 && !table.view.of_edges) {
      pinned.push_back(&table);
      node_bytes += table.view.row_bytes;
    }
    placement.keep(std::move(placed));
  }
  if (pinned.empty()) return;

  const shm::Budget& budget = device.graph_budget();
  const std::uint64_t room = budget.limit() - budget.used();
  const std::uint64_t index_bytes = (node_rows_ / 32 + 1) * sizeof(kernels::HeldWord);
  // Trainers on the card may have left less than the budget says.
  for (std::uint64_t count =
           std::min<std::uint64_t>((room - std::min(room, index_bytes)) / node_bytes, node_rows_);
       count > 0 && !copy_hottest(count, pinned, device, placement);) {
    count /= 2;
  }
}

// For each node row. A part cannot follow a sample's hops, so it counts its own edges from the
// node.
std::vector<float> TablePlacer::measure_hotness() const {
  if (!image_.directory().part) {
    const float chance = std::min(kUsualSeeds / static_cast<float>(graph_.num_nodes), 1.0F);
    return kernels::hotness_on_cpu(graph_, std::vector(graph_.num_nodes, chance), kUsualFanouts);
  }
  const kernels::PartIndex part = part_index_of(image_);
  std::vector<float> edges_out(node_rows_);
  for (const kernels::NodeId source : csc_of(image_).sources) {
    if (const std::uint32_t row = part.row_of(source); row != kernels::kNone) ++edges_out[row];
  }
  return edges_out;
}

// In rising order.
std::vector<kernels::NodeId> TablePlacer::hottest(std::uint64_t count) {
  if (hotness_.empty()) hotness_ = measure_hotness();
  std::vector<kernels::NodeId> nodes(node_rows_);
  std::iota(nodes.begin(), nodes.end(), 0);
  std::ranges::nth_element(nodes, nodes.begin() + static_cast<std::ptrdiff_t>(count),
                           std::greater(), [&](kernels::NodeId node) { return hotness_[node]; });
  nodes.resize(count);
  std::ranges::sort(nodes);
  return nodes;
}

// All or nothing.
bool TablePlacer::copy_hottest(std::uint64_t count, const std::vector<const Table*>& pinned,
                               Device& device, Placement& placement) {
  const std::vector<kernels::NodeId> nodes = hottest(count);
  const std::vector<kernels::HeldWord> index = index_of_held(nodes, node_rows_);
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
    kernels::TableView& view = placement.tables[pinned[i]->index];
    view.hot = reinterpret_cast<const kernels::HeldWord*>(copies[0].address);
    view.hot_rows = copies[i + 1].address;
  }
  for (PlacedArray& copy : copies) placement.keep(std::move(copy));
  return true;
}

}  // namespace hopd::daemon
