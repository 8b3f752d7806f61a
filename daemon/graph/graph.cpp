#include "daemon/graph/graph.h"

#include <spdlog/spdlog.h>

#include "daemon/graph/views.h"
#include "libclient/protocol/text.h"

namespace hopd::daemon {

Graph::Graph(std::string name, GraphArrays arrays, Placer& placer)
    : name_(std::move(name)),
      arrays_(std::move(arrays)),
      host_view_(view_of(arrays_)),
      shape_(measure_shape(arrays_, host_view_)),
      placements_(placer.place(arrays_, host_view_)),
      sorted_hubs_(host_view_, placer.hardware()) {
  for (std::size_t device = 0; device < placements_.size(); ++device) {
    if (placements_[device].pinned_bytes == 0) continue;
    spdlog::warn("graph '{}' has no room for {} on {}, and reads it from pinned host memory", name_,
                 protocol::byte_size(placements_[device].pinned_bytes),
                 placer.hardware().devices[device]->description().name);
  }
}

}  // namespace hopd::daemon
