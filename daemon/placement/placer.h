// Decides where each array of a graph lies for each device.
#pragma once

#include <mutex>
#include <stop_token>

#include "daemon/device/hardware.h"
#include "daemon/graph/arrays.h"
#include "daemon/placement/placement.h"

namespace hopd::daemon {

class BaseGraph;

// Reads every array where it is.
PlacementPtr place_on_host(const BaseGraph& graph);

// The bytes of the arrays that kernels read.
std::uint64_t placeable_bytes(const GraphManifest& manifest);

// An array is copied to a GPU while the graph's room there lasts, and is otherwise read from pinned
// host memory or from disk. The topology goes first, and then the attributes, from the smallest.
// The room that is left takes the most used rows and columns of the other arrays. Versions that
// share an array share its copy. Any thread may call the placer, but only one at a time for a
// graph.
class Placer {
 public:
  explicit Placer(Hardware& hardware) : hardware_(hardware) {}

  // Gives the graph up to `room` bytes of what the device's budget has left, counting any copies
  // that it has there. Throws hopd::Error if an array can be neither copied nor pinned.
  PlacementPtr place(const BaseGraph& graph, std::size_t device, std::uint64_t room = UINT64_MAX,
                     const std::stop_token& stop = {});

  // As `place`, but it takes no memory: it only keeps those whole arrays that `room` allows.
  PlacementPtr place_bare(const BaseGraph& graph, std::size_t device, std::uint64_t room);

  // Unpins the graph's arrays that no placement reads from the host any more.
  void unpin_unused(const BaseGraph& graph);

  Hardware& hardware() const { return hardware_; }

 private:
  enum class Copies : std::uint8_t { existing, any };

  std::shared_ptr<Placement> place_arrays(const BaseGraph& graph, std::size_t device,
                                          std::uint64_t room, Copies copies);
  std::shared_ptr<const PlacedArray> place_array(Array& array, std::size_t device,
                                                 std::uint64_t room, Copies copies);

  Hardware& hardware_;
  std::mutex mutex_;
};

}  // namespace hopd::daemon
