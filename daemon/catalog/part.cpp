#include "daemon/catalog/part.h"

#include <algorithm>

namespace hopd::daemon {
namespace {

template <class T>
std::span<T> topology(const shm::GraphImage& image, std::string_view name) {
  return image.array<T>(name, shm::Domain::edge);
}

void require(bool holds, const char* fault) {
  if (!holds) throw shm::ImageError(fault);
}

void verify_part(const shm::GraphImage& image) {
  const kernels::PartIndex part = part_index_of(image);
  const std::uint64_t num_nodes = image.directory().node_types[0].num_nodes;
  const auto ends = topology<const kernels::NodeId>(image, shm::kRangeEnds);
  require(part.ranks <= kernels::kMaxRanks && std::ranges::is_sorted(ends) &&
              (ends.empty() || ends.back() == num_nodes),
          "its partition book is wrong");

  const auto offsets = csc_of(image).offsets;
  const auto row_nodes = topology<const kernels::NodeId>(image, shm::kRowNodes);
  std::uint32_t rows = 0;
  std::uint32_t hubs = 0;
  for (kernels::NodeId node = 0; node < num_nodes; ++node) {
    kernels::ColumnOffset degree = part.degrees[node];
    if (degree == kernels::kHubDegree) {
      require(hubs < part.num_hubs && part.hubs[hubs].node == node, "its hubs are wrong");
      degree = part.hubs[hubs++].degree;
    }
    require(degree <= image.directory().relations[0].max_in_degree, "its degrees are wrong");
    const std::uint32_t owner = part.owner(node);
    const std::uint32_t row = part.row_of(node);
    require(owner < part.ranks && (owner != part.rank || row != kernels::kNone),
            "its partition book is wrong");
    if (row == kernels::kNone) continue;
    require(row == rows++ && row < row_nodes.size() && row_nodes[row] == node &&
                offsets[row + std::size_t{1}] - offsets[row] == degree,
            "its rows are not those that its index says");
  }
  require(rows == row_nodes.size() && hubs == part.num_hubs, "its index is cut short");
}

}  // namespace

CscArrays csc_of(const shm::GraphImage& image) {
  return {topology<std::uint64_t>(image, shm::kOffsets),
          topology<std::uint32_t>(image, shm::kSources),
          topology<std::uint64_t>(image, shm::kEdgeIds),
          topology<std::uint32_t>(image, shm::kLogWeights),
          topology<std::uint64_t>(image, shm::kWeightSums),
          topology<std::int64_t>(image, shm::kTimes)};
}

std::uint64_t version_of(const shm::Directory& directory) {
  return directory.content[1] ^ (directory.part ? directory.part->layout : 0);
}

kernels::PartIndex part_index_of(const shm::GraphImage& image) {
  const std::optional<shm::PartEntry>& part = image.directory().part;
  if (!part) throw shm::ImageError("it is no part of a graph");
  const auto hubs = topology<const kernels::Hub>(image, shm::kHubs);
  return {.held = topology<const kernels::HeldWord>(image, shm::kHeld).data(),
          .owners = topology<const std::uint8_t>(image, shm::kOwners).data(),
          .range_ends = topology<const kernels::NodeId>(image, shm::kRangeEnds).data(),
          .degrees = topology<const std::uint8_t>(image, shm::kDegrees).data(),
          .hubs = hubs.data(),
          .first_edge_ids = topology<const kernels::EdgeOffset>(image, shm::kFirstEdgeIds).data(),
          .version = version_of(image.directory()),
          .num_hubs = static_cast<std::uint32_t>(hubs.size()),
          .rank = part->rank,
          .ranks = part->ranks,
          .edge_id_end = part->input_edges};
}

std::vector<kernels::HeldWord> index_of_held(std::span<const kernels::NodeId> nodes,
                                             std::uint64_t num_nodes) {
  std::vector<kernels::HeldWord> index(kernels::divide_up<std::uint64_t>(num_nodes, 32));
  for (const kernels::NodeId node : nodes) index[node / 32].bits |= 1U << (node % 32);
  for (std::size_t i = 1; i < index.size(); ++i) {
    index[i].rows_before = index[i - 1].rows_before + kernels::count_bits(index[i - 1].bits);
  }
  return index;
}

void verify_graph(const shm::GraphImage& image) {
  image.verify();
  if (image.directory().part) verify_part(image);
}

}  // namespace hopd::daemon
