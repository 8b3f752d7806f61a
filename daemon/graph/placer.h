// Decides where each array of a graph lies for each device.
#pragma once

#include <mutex>

#include "daemon/device/hardware.h"
#include "daemon/graph/arrays.h"
#include "daemon/graph/placement.h"

namespace hopd::daemon {

// An array is copied to a GPU while the GPU's budget lasts, and is otherwise read from pinned host
// memory. The topology goes first, and then the attributes, from the smallest. The room that is
// left takes the most used rows and columns of the pinned arrays. Versions that share an array
// share its copy. Any thread may call the placer.
class Placer {
 public:
  explicit Placer(Hardware& hardware) : hardware_(hardware) {}

  // One placement for each device; a part gets only the first. `on_host` views `arrays`, and must
  // outlive the result. Throws hopd::Error if an array can be neither copied nor pinned.
  std::vector<Placement> place(const GraphArrays& arrays, const kernels::GraphView& on_host);

  Hardware& hardware() const { return hardware_; }

 private:
  std::shared_ptr<const PlacedArray> place(Array& array, std::size_t device);

  Hardware& hardware_;
  std::mutex mutex_;
};

}  // namespace hopd::daemon
