#pragma once

#include <memory>
#include <string>
#include <vector>

#include "daemon/device/hardware.h"
#include "daemon/graph/shape.h"
#include "daemon/graph/sorted_hubs.h"
#include "shm/graph_image.h"
#include "shm/segment.h"

namespace hopd::daemon {

// Throws hopd::Error, with the remedy, if the budget or the machine lacks `bytes` for a graph.
shm::Reservation reserve_for_graph(shm::Budget& budget, std::uint64_t bytes);

// Zeroed shared memory for a graph's image, which clients can map but never write.
struct ImageMemory {
  ImageMemory(shm::Budget& budget, std::uint64_t bytes);

  shm::Reservation reservation;
  shm::Segment segment;
};

// A graph as one device reads it.
struct Placement {
  kernels::GraphView view;
  std::uint64_t gpu_bytes = 0;
  std::uint64_t pinned_bytes = 0;
  std::vector<std::shared_ptr<void>> owners;
  std::vector<kernels::AttributeView>
      attributes;  // For each of the image's arrays that is an attribute.

  void keep(PlacedArray array) {
    gpu_bytes += array.gpu_bytes;
    pinned_bytes += array.pinned_bytes;
    owners.push_back(std::move(array.owner));
  }
};

// One version of a graph, or this rank's part of one, in shared host memory and placed on the
// devices. It never changes.
class Graph {
 public:
  // `memory` holds a sound image. Throws hopd::Error if a device has no room for it.
  Graph(std::string name, ImageMemory memory, Hardware& hardware);

  const std::string& name() const { return name_; }
  const shm::GraphImage& image() const { return image_; }
  const shm::Segment& segment() const { return memory_.segment; }
  const kernels::GraphView& host_view() const { return host_view_; }
  const GraphShape& shape() const { return shape_; }
  std::uint64_t version() const { return version_; }
  bool is_part() const { return image_.directory().part.has_value(); }

  // In the order of Hardware::devices. A part is on the first alone.
  const std::vector<Placement>& placements() const { return placements_; }

  SortedHubCache& sorted_hubs() const { return sorted_hubs_; }

 private:
  std::string name_;
  ImageMemory memory_;
  shm::GraphImage image_;
  std::uint64_t version_;
  kernels::GraphView host_view_;
  GraphShape shape_;
  std::vector<Placement> placements_;
  mutable SortedHubCache sorted_hubs_;
};

}  // namespace hopd::daemon
