#include "daemon/graph/graph.h"

#include <hopd/error.h>
#include <spdlog/spdlog.h>
#include <sys/mman.h>

#include <array>
#include <map>
#include <system_error>

#include "daemon/graph/attributes.h"
#include "daemon/graph/hot_columns.h"
#include "daemon/graph/views.h"
#include "libclient/protocol/text.h"
#include "shm/host_memory.h"

namespace hopd::daemon {
namespace {

using protocol::byte_size;

shm::Segment create_segment(std::uint64_t bytes) {
  try {
    return shm::Segment::create("hopd-graph", bytes, shm::Access::read_only, shm::Pages::huge);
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

using HostArrays = std::vector<std::pair<const shm::ArrayEntry*, HostArray>>;

HostArrays topology_of(const shm::GraphImage& image, const shm::Segment& segment) {
  HostArrays arrays;
  for (const std::string_view name : kPlacedArrays) {
    for (const shm::ArrayEntry& entry : image.directory().arrays) {
      if (entry.name != name) continue;
      arrays.push_back(
          {&entry, {segment.bytes().subspan(entry.offset, entry.bytes), segment.mapping()}});
    }
  }
  return arrays;
}

Placement place_on(Device& device, HostArrays& arrays, const shm::GraphImage& image,
                   std::vector<std::uint32_t>& pinned_relations) {
  Placement placement;
  std::map<const shm::ArrayEntry*, const std::byte*> addresses;
  for (auto& [entry, array] : arrays) {
    PlacedArray placed = device.place(array);
    addresses[entry] = placed.address;
    if (entry->name == shm::kSources && placed.pinned_bytes > 0)
      pinned_relations.push_back(entry->owner);
    placement.keep(std::move(placed));
  }
  placement.view = view_of(image, [&](const shm::ArrayEntry& entry) { return addresses[&entry]; });
  return placement;
}

GraphShape shape_of(const shm::GraphImage& image, const kernels::GraphView& host) {
  std::vector<StoredRelation> relations;
  relations.reserve(host.relations.size());
  for (std::uint32_t i = 0; i < host.relations.size(); ++i) {
    relations.push_back({image.directory().relations[i].num_edges, csc_of(image, i).sources});
  }
  return measure_shape(host, relations);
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
  if (const std::uint64_t available = shm::spare_host_memory(); bytes > available) {
    throw Error(ErrorCode::out_of_memory,
                fmt::format("the graph needs {} of host memory, and the machine or its cgroup has "
                            "{} to spare. Drop a graph, free memory, or raise the limit.",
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
      version_(version_of(image_.directory())),
      host_view_(view_of(image_)),
      shape_(shape_of(image_, host_view_)),
      sorted_hubs_(host_view_, hardware) {
  HostArrays arrays = topology_of(image_, segment());
  AttributePlacer tables(image_, segment().mapping(), host_view_);

  // Keeps it out of swap where the limit allows. Sampling is right either way.
  if (mlock(segment().bytes().data(), segment().bytes().size()) != 0) {
    spdlog::debug("graph '{}' may be swapped out: it is over the limit on locked memory", name_);
  }
  for (const auto& device : hardware.devices) {
    if (is_part() && !placements_.empty()) break;
    std::vector<std::uint32_t> pinned_relations;
    placements_.push_back(place_on(*device, arrays, image_, pinned_relations));
    placements_.back().view.on_host = &host_view_;
    // A byte of attributes spares more time than a byte of sources.
    tables.place_on(*device, placements_.back());
    copy_hot_columns(image_, host_view_, pinned_relations, *device, placements_.back());
    if (placements_.back().pinned_bytes == 0) continue;
    spdlog::warn("graph '{}' has no room for {} on {}, and reads it from pinned host memory", name_,
                 byte_size(placements_.back().pinned_bytes), device->description().name);
  }
}

}  // namespace hopd::daemon
