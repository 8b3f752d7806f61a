// A graph's attributes, as the devices read them.
#pragma once

#include "daemon/engine/device.h"
#include "kernels/rules/table.h"
#include "shm/graph_image.h"

namespace hopd::daemon {

struct Placement;

bool is_attribute(const shm::ArrayEntry& entry);

// Each attribute goes whole to a device while that has room, the smallest first, and is otherwise
// pinned. What room is then left takes the hottest nodes' rows of those that were.
class TablePlacer {
 public:
  // Throws shm::ImageError if an attribute's size does not follow from its shape and the graph's.
  TablePlacer(const shm::GraphImage& image, const std::shared_ptr<void>& mapping,
              kernels::CscView in_host_memory);

  // Fills `placement.tables`, in the directory's order.
  void place_on(Device& device, Placement& placement);

 private:
  struct Table {
    std::size_t index;  // In the directory.
    kernels::TableView view;
    HostArray host;
  };

  bool copy_hottest(std::uint64_t count, const std::vector<const Table*>& pinned, Device& device,
                    Placement& placement);
  std::vector<kernels::NodeId> hottest(std::uint64_t count);

  kernels::CscView graph_;
  std::size_t arrays_;
  std::vector<Table> tables_;
  std::vector<float> hotness_;  // Once it is needed.
};

}  // namespace hopd::daemon
