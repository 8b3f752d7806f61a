#pragma once

#include <map>

#include "daemon/graph/arrays.h"
#include "daemon/graph/placement.h"

namespace hopd::daemon {

// Gives what is left of a device's budget to copies of the rows that samples will read most.
class HotRows {
 public:
  // Borrows both arguments. `on_host` views the arrays in host memory.
  HotRows(const GraphArrays& arrays, const kernels::GraphView& on_host)
      : arrays_(arrays), graph_(on_host) {}

  // `pinned` holds the manifest indices of the node attributes that the device reads from the host.
  void copy(std::span<const std::size_t> pinned, Device& device, Placement& placement);

 private:
  bool copy_hottest(std::uint32_t type, std::uint64_t count, std::span<const std::size_t> pinned,
                    Device& device, Placement& placement);
  std::uint64_t rows_of(std::uint32_t type) const;
  std::vector<float> measure_hotness(std::uint32_t type) const;
  std::vector<kernels::NodeId> hottest(std::uint32_t type, std::uint64_t count);

  const GraphArrays& arrays_;
  const kernels::GraphView& graph_;
  std::map<std::uint32_t, std::vector<float>> hotness_;  // By node type, once it is needed.
};

}  // namespace hopd::daemon
