#pragma once

#include "daemon/graph/placer.h"
#include "daemon/graph/shape.h"
#include "daemon/graph/sorted_hubs.h"

namespace hopd::daemon {

// One version of a graph, or this rank's part of one, in shared host memory and placed on the
// devices. It never changes.
class Graph {
 public:
  // `arrays` must be sound and sealed. Throws hopd::Error if a device has no room for them.
  Graph(std::string name, GraphArrays arrays, Placer& placer);

  const std::string& name() const { return name_; }
  const GraphArrays& arrays() const { return arrays_; }
  const GraphManifest& manifest() const { return arrays_.manifest(); }
  const kernels::GraphView& host_view() const { return host_view_; }
  const GraphShape& shape() const { return shape_; }
  std::uint64_t version() const { return manifest().version(); }
  bool is_part() const { return host_view_.is_part; }

  // In the order of Hardware::devices. A part is placed only on the first device.
  const std::vector<Placement>& placements() const { return placements_; }

  SortedHubCache& sorted_hubs() const { return sorted_hubs_; }

 private:
  std::string name_;
  GraphArrays arrays_;
  kernels::GraphView host_view_;
  GraphShape shape_;
  std::vector<Placement> placements_;
  mutable SortedHubCache sorted_hubs_;
};

using GraphPtr = std::shared_ptr<const Graph>;

}  // namespace hopd::daemon
