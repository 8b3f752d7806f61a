// A graph's attributes, as the devices read them.
#pragma once

#include <map>

#include "daemon/device/device.h"
#include "kernels/rules/fetch.h"
#include "shm/graph_image.h"

namespace hopd::daemon {

struct Placement;

bool is_attribute(const shm::ArrayEntry& entry);

// Throws hopd::Error for a type or a shape that no attribute has.
std::uint64_t row_bytes_of(const shm::ArrayEntry& attribute);

// An attribute has the whole graph's shape even in a part, which stores only so many of its rows.
std::uint64_t rows_held(const shm::Directory& directory, const shm::ArrayEntry& attribute);

// Each attribute goes whole to a device while that has room, the smallest first, and is otherwise
// pinned. What room is then left takes the hottest nodes' rows of those that were.
class AttributePlacer {
 public:
  // Throws shm::ImageError if an attribute's size does not follow from its shape and the graph's.
  AttributePlacer(const shm::GraphImage& image, const std::shared_ptr<void>& mapping,
                  const kernels::GraphView& in_host_memory);

  // Fills `placement.attributes`, in the directory's order.
  void place_on(Device& device, Placement& placement);

 private:
  struct Table {
    std::size_t index;  // In the directory.
    kernels::AttributeView view;
    HostArray host;
  };

  // These go by a type's rows.
  bool copy_hottest(std::uint32_t type, std::uint64_t count,
                    const std::vector<const Table*>& pinned, Device& device, Placement& placement);
  std::uint64_t rows_of(std::uint32_t type) const;
  std::vector<float> measure_hotness(std::uint32_t type) const;
  std::vector<kernels::NodeId> hottest(std::uint32_t type, std::uint64_t count);

  const shm::GraphImage& image_;
  const kernels::GraphView& graph_;
  std::vector<Table> tables_;
  std::map<std::uint32_t, std::vector<float>> hotness_;  // Once it is needed.
};

}  // namespace hopd::daemon
