#pragma once

#include <algorithm>
#include <map>

#include "daemon/device/device.h"
#include "kernels/plan/graph_view.h"
#include "kernels/plan/row_source.h"

namespace hopd::daemon {

// An attribute that a device reads from pinned memory or from disk, but for its hot rows.
struct FarAttribute {
  kernels::RowSource source;
  PlacedArray counters;                      // Behind `source.reads_by_row`, if there was room.
  std::vector<kernels::HeldWord> hot_index;  // The host's copy.
};

// A graph as one device reads it.
struct Views {
  kernels::GraphView view;
  std::vector<kernels::AttributeView> attributes;  // Indexed like the manifest's arrays.
};

// The views of a graph's base arrays, and the memory behind them. It never changes: to move rows,
// the graph gets another.
struct Placement : Views {
  std::map<std::size_t, FarAttribute> far;      // Indexed as `attributes` is.
  std::vector<std::uint32_t> pinned_relations;  // Those whose sources are pinned.
  std::uint64_t room = 0;                       // How much of the device's memory it was offered.
  std::uint64_t gpu_bytes = 0;
  std::uint64_t pinned_bytes = 0;
  std::vector<std::shared_ptr<const PlacedArray>> arrays;

  std::uint64_t room_left() const { return room - std::min(room, gpu_bytes); }

  void keep(std::shared_ptr<const PlacedArray> array) {
    gpu_bytes += array->gpu_bytes;
    pinned_bytes += array->pinned_bytes;
    arrays.push_back(std::move(array));
  }

  // Keeps all the copies, or keeps none and returns false if the device had no room for one.
  bool keep_all(std::span<const PlacedArray> copies) {
    if (std::ranges::count(copies, nullptr, &PlacedArray::address) > 0) return false;
    for (const PlacedArray& copy : copies) keep(std::make_shared<PlacedArray>(copy));
    return true;
  }
};

using PlacementPtr = std::shared_ptr<const Placement>;

template <class T>
PlacedArray copy_whole(Device& device, const std::vector<T>& values) {
  const std::span bytes = std::as_bytes(std::span(values));
  return device.copy_in(bytes.size(), [&] { return bytes; });
}

}  // namespace hopd::daemon
