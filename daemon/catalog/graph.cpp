#include "daemon/catalog/graph.h"

#include <hopd/error.h>
#include <spdlog/spdlog.h>
#include <sys/mman.h>

#include <array>
#include <map>
#include <system_error>

#include "daemon/catalog/part.h"
#include "daemon/catalog/tables.h"
#include "daemon/machine.h"
#include "libclient/protocol/text.h"

namespace hopd::daemon {
namespace {

using protocol::byte_size;

shm::Segment create_segment(std::uint64_t bytes) {
  try {
    return shm::Segment::create("hopd-graph", bytes, shm::Access::read_only);
  } catch (const std::system_error& error) {
    throw Error(ErrorCode::out_of_memory,
                fmt::format("the daemon failed {}. Free memory, drop a graph, or raise the limits "
                            "that the daemon runs under.",
                            error.what()));
  }
}

// In the order in which they deserve room on a GPU. No graph has all of them.
constexpr std::array kPlacedArrays{shm::kHeld,    shm::kRangeEnds,    shm::kOwners,
                                   shm::kDegrees, shm::kHubs,         shm::kOffsets,
                                   shm::kSources, shm::kTimes,        shm::kLogWeights,
                                   shm::kEdgeIds, shm::kFirstEdgeIds, shm::kWeightSums};

using HostArrays = std::map<std::string_view, HostArray>;

// The graph with each array at address_of(name).
template <class AddressOf>
Placement view_through(const shm::GraphImage& image, AddressOf address_of) {
  const shm::Directory& directory = image.directory();
  Placement placement;
  const auto point = [&]<class T>(const T*& pointer, std::string_view name) {
    pointer = reinterpret_cast<const T*>(address_of(name));
  };
  kernels::CscView& view = placement.view;
  view.num_nodes = static_cast<kernels::NodeId>(directory.node_types[0].num_nodes);
  view.max_degree = static_cast<kernels::ColumnOffset>(directory.relations[0].max_in_degree);
  point(view.offsets, shm::kOffsets);
  point(view.sources, shm::kSources);
  point(view.edge_ids, shm::kEdgeIds);
  point(view.log_weights, shm::kLogWeights);
  point(view.weight_sums, shm::kWeightSums);
  point(view.times, shm::kTimes);
  if (!directory.part) return placement;
  kernels::PartIndex& part = placement.part = part_index_of(image);
  point(part.held, shm::kHeld);
  point(part.range_ends, shm::kRangeEnds);
  point(part.owners, shm::kOwners);
  point(part.degrees, shm::kDegrees);
  point(part.hubs, shm::kHubs);
  point(part.first_edge_ids, shm::kFirstEdgeIds);
  return placement;
}

Placement place_on(Device& device, HostArrays& arrays, const shm::GraphImage& image) {
  std::map<std::string_view, PlacedArray> placed;
  for (const std::string_view name : kPlacedArrays) placed[name] = device.place(arrays[name]);
  Placement placement = view_through(image, [&](auto name) { return placed[name].address; });
  for (auto& [name, array] : placed) placement.keep(std::move(array));
  return placement;
}

GraphShape shape_of(const shm::GraphImage& image, const Placement& host) {
  const bool is_part = image.directory().part.has_value();
  return measure_shape(host.view.num_nodes, image.directory().relations[0].num_edges,
                       csc_of(image).sources, [&](kernels::NodeId node) {
                         return is_part ? host.part.degree(node) : host.view.column(node).degree;
                       });
}

}  // namespace

shm::Reservation reserve_for_graph(shm::Budget& budget, std::uint64_t bytes) {
  std::optional<shm::Reservation> reservation = budget.reserve(bytes);
  if (!reservation) {
    throw Error(ErrorCode::out_of_memory,
                fmt::format("the graph needs {} of host memory, but graphs hold {} of the {} they "
                            "may. Drop a graph, or raise memory.host_graphs in the daemon's "
                            "configuration.",
                            byte_size(bytes), byte_size(budget.used()), byte_size(budget.limit())));
  }
  if (const std::uint64_t available = available_host_memory(); bytes > available) {
    throw Error(ErrorCode::out_of_memory,
                fmt::format("the graph needs {} of host memory, and the machine has {} to spare. "
                            "Drop a graph, or free memory elsewhere.",
                            byte_size(bytes), byte_size(available)));
  }
  return std::move(*reservation);
}

ImageMemory::ImageMemory(shm::Budget& budget, std::uint64_t bytes)
    : reservation(reserve_for_graph(budget, bytes)), segment(create_segment(bytes)) {}

Graph::Graph(std::string name, ImageMemory memory, Hardware& hardware)
    : name_(std::move(name)),
      memory_(std::move(memory)),
      image_(memory_.segment.bytes()),
      version_(version_of(image_.directory())) {
  const shm::Directory& directory = image_.directory();
  if (directory.node_types.size() != 1 || directory.relations.size() != 1) {
    throw shm::NewerImageError(
        "it has several node types or relations, which this hopd cannot serve");
  }
  HostArrays arrays;
  for (const std::string_view array : kPlacedArrays) {
    arrays[array] = {image_.array<std::byte>(array, shm::Domain::edge), segment().mapping()};
  }
  const Placement host =
      view_through(image_, [&](auto array) { return arrays[array].bytes.data(); });
  shape_ = shape_of(image_, host);
  TablePlacer tables(image_, segment().mapping(), host.view);

  // Keeps it out of swap where the limit allows. Sampling is right either way.
  if (mlock(segment().bytes().data(), segment().bytes().size()) != 0) {
    spdlog::debug("graph '{}' may be swapped out: it is over the limit on locked memory", name_);
  }
  for (const auto& device : hardware.devices) {
    if (is_part() && !placements_.empty()) break;
    placements_.push_back(place_on(*device, arrays, image_));
    tables.place_on(*device, placements_.back());
    if (placements_.back().pinned_bytes == 0) continue;
    spdlog::warn("graph '{}' has no room for {} on {}, and reads it from pinned host memory", name_,
                 byte_size(placements_.back().pinned_bytes), device->description().name);
  }
}

}  // namespace hopd::daemon
