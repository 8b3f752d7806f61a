#pragma once

#include <algorithm>

#include "daemon/device/device.h"
#include "kernels/plan/graph_view.h"

namespace hopd::daemon {

// A graph as one device reads it.
struct Placement {
  kernels::GraphView view;
  std::vector<kernels::AttributeView> attributes;  // Indexed like the manifest's arrays.
  std::uint64_t gpu_bytes = 0;
  std::uint64_t pinned_bytes = 0;
  std::vector<std::shared_ptr<const PlacedArray>> arrays;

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

}  // namespace hopd::daemon
