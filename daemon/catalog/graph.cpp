#include "daemon/catalog/graph.h"

#include <hopd/error.h>
#include <spdlog/spdlog.h>
#include <sys/mman.h>

#include <array>
#include <system_error>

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

// Offsets, sources and edge ids: the order in which they deserve room on a GPU.
using Topology = std::array<HostArray, 3>;

kernels::CscView view_of(const std::array<const std::byte*, 3>& arrays,
                         const shm::Directory& directory) {
  return {.offsets = reinterpret_cast<const kernels::EdgeOffset*>(arrays[0]),
          .sources = reinterpret_cast<const kernels::NodeId*>(arrays[1]),
          .edge_ids = reinterpret_cast<const kernels::EdgeOffset*>(arrays[2]),
          .num_nodes = static_cast<kernels::NodeId>(directory.node_types[0].num_nodes),
          .max_degree = static_cast<kernels::ColumnOffset>(directory.relations[0].max_in_degree)};
}

Placement place_on(Device& device, Topology& topology, const shm::Directory& directory) {
  Placement placement;
  std::array<const std::byte*, 3> addresses{};
  for (std::size_t i = 0; i < topology.size(); ++i) {
    PlacedArray placed = device.place(topology[i]);
    addresses[i] = placed.address;
    placement.gpu_bytes += placed.gpu_bytes;
    placement.pinned_bytes += placed.pinned_bytes;
    placement.owners.push_back(std::move(placed.owner));
  }
  placement.view = view_of(addresses, directory);
  return placement;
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
    : name_(std::move(name)), memory_(std::move(memory)), image_(memory_.segment.bytes()) {
  const shm::Directory& directory = image_.directory();
  if (directory.node_types.size() != 1 || directory.relations.size() != 1) {
    throw shm::NewerImageError(
        "it has several node types or relations, which this hopd cannot serve");
  }
  const auto array = [&](std::string_view array_name) {
    return HostArray{image_.array<std::byte>(array_name, shm::Domain::edge)};
  };
  Topology topology{array(shm::kOffsets), array(shm::kSources), array(shm::kEdgeIds)};
  shape_ = measure_shape(view_of({topology[0].bytes.data(), topology[1].bytes.data()}, directory),
                         directory.relations[0].num_edges);

  // Keeps it out of swap where the limit allows. Sampling is right either way.
  if (mlock(segment().bytes().data(), segment().bytes().size()) != 0) {
    spdlog::debug("graph '{}' may be swapped out: it is over the limit on locked memory", name_);
  }
  for (const auto& device : hardware.devices) {
    placements_.push_back(place_on(*device, topology, directory));
    if (placements_.back().pinned_bytes == 0) continue;
    spdlog::warn("graph '{}' has no room for {} on {}, and reads it from pinned host memory", name_,
                 byte_size(placements_.back().pinned_bytes), device->description().name);
  }
}

}  // namespace hopd::daemon
