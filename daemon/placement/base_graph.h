#pragma once

#include <chrono>
#include <mutex>

#include "daemon/graph/id_map.h"
#include "daemon/placement/placer.h"
#include "daemon/placement/row_use.h"
#include "daemon/placement/shape.h"
#include "daemon/placement/sorted_hubs.h"

namespace hopd::daemon {

// A graph's arrays as they were loaded or last compacted, placed on the devices. Its versions since
// then share them. Their content never changes, though their rows may move.
class BaseGraph {
 public:
  using Clock = std::chrono::steady_clock;

  // `arrays` must be sound and sealed. Throws hopd::Error if a device has no room for them.
  // `earlier` is the base that this one replaces, from which it learns which rows are used.
  BaseGraph(std::string name, GraphArrays arrays, Placer& placer,
            const BaseGraph* earlier = nullptr);

  const std::string& name() const { return name_; }
  const GraphArrays& arrays() const { return arrays_; }
  const GraphManifest& manifest() const { return arrays_.manifest(); }
  const kernels::GraphView& host_view() const { return host_view_; }
  const GraphShape& shape() const { return shape_; }
  std::uint64_t schema() const { return schema_; }
  bool is_part() const { return host_view_.is_part; }

  // Whether a file that is the only copy of some rows has been damaged, changed or deleted.
  bool has_lost_rows() const {
    return !std::ranges::all_of(arrays_.on_disk(), &DiskArray::is_intact);
  }

  // Devices go in the order of Hardware::devices. A part is placed only on the first, and for good.
  // `device` may also be kOnHost. A placement may be read for as long as it and the graph are held.
  std::size_t num_devices() const { return on_devices_.size(); }
  PlacementPtr placement(std::size_t device) const;
  PlacementPtr exchange_placement(std::size_t device, PlacementPtr placement) const;

  void note_sample(std::size_t device, Clock::time_point time) const {
    on_devices_[device].last_sampled = time;
  }
  Clock::time_point last_sampled(std::size_t device) const {
    return on_devices_[device].last_sampled;
  }

  // `array` is an attribute's place in the manifest.
  AttributeUse& use_of(std::size_t array) const { return uses_[array]; }

  // Hold it to use any attribute's heat.
  std::mutex& heat_mutex() const { return heat_mutex_; }

  // Null if the type's ids are not mapped.
  IdMap* id_map(std::uint32_t type) const { return id_maps_[type].get(); }

  SortedHubCache& sorted_hubs() const { return sorted_hubs_; }

 private:
  struct OnDevice {
    PlacementPtr placement;
    std::atomic<Clock::time_point> last_sampled{};
  };

  void inherit_use(const BaseGraph& earlier);

  std::string name_;
  GraphArrays arrays_;
  kernels::GraphView host_view_;
  GraphShape shape_;
  std::uint64_t schema_;
  std::vector<std::unique_ptr<IdMap>> id_maps_;
  mutable std::vector<AttributeUse> uses_;
  mutable std::mutex heat_mutex_;
  PlacementPtr on_host_;
  mutable std::mutex mutex_;
  mutable std::vector<OnDevice> on_devices_;
  mutable SortedHubCache sorted_hubs_;
};

using BasePtr = std::shared_ptr<const BaseGraph>;

}  // namespace hopd::daemon
