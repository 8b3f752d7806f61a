#include "daemon/placement/sorted_hubs.h"

#include <algorithm>
#include <cstring>

namespace hopd::daemon {
namespace {

using kernels::NodeId;
using kernels::SortedHubs;

// The list of hubs, and then their sources.
struct HubCopies {
  shm::Reservation reservation;
  std::vector<std::byte> bytes;
};

}  // namespace

SortedHubs SortedHubCache::on(std::size_t device, std::uint32_t relation) try {
  const kernels::CscView& csc = on_host_.relations[relation].csc;
  if (csc.max_degree < SortedHubs::kLeastDegree) return {};
  const std::lock_guard lock(mutex_);
  Placed& placed = placed_[{device, relation}];
  if (!placed.owner) placed = place(*hardware_.devices[device], csc);
  return placed.view;
} catch (const std::bad_alloc&) {
  return {};
}

SortedHubCache::Placed SortedHubCache::place(Device& device, const kernels::CscView& relation) {
  std::vector<SortedHubs::Hub> hubs;
  std::uint64_t entries = 0;
  for (NodeId node = 0; node < relation.num_nodes; ++node) {
    const kernels::Column column = relation.column(node);
    if (column.degree < SortedHubs::kLeastDegree) continue;
    hubs.push_back({column.begin, entries, column.degree});
    entries += column.degree;
  }
  const std::size_t list_bytes = hubs.size() * sizeof(SortedHubs::Hub);
  const std::size_t size = list_bytes + entries * sizeof(NodeId);
  const bool is_gpu = !device.description().uuid.empty();
  const shm::Budget& on_device = device.graph_budget();
  std::optional<shm::Reservation> room = hardware_.host_graphs.reserve(size);
  if (!room || (is_gpu && size > on_device.limit() - on_device.used())) return {};

  const auto copies =
      std::make_shared<HubCopies>(HubCopies{std::move(*room), std::vector<std::byte>(size)});
  std::memcpy(copies->bytes.data(), hubs.data(), list_bytes);
  auto* const sources = reinterpret_cast<NodeId*>(copies->bytes.data() + list_bytes);
  for (std::size_t i = 0; i < hubs.size(); ++i) {
    NodeId* const end = sources + (i + 1 < hubs.size() ? hubs[i + 1].copy : entries);
    std::copy_n(relation.sources + hubs[i].column, end - (sources + hubs[i].copy),
                sources + hubs[i].copy);
    std::sort(sources + hubs[i].copy, end);
  }
  const PlacedArray array =
      is_gpu ? device.copy_in(size, [&] { return std::span<const std::byte>(copies->bytes); })
             : PlacedArray{.address = copies->bytes.data(), .owner = copies};
  if (array.address == nullptr) return {};
  return {{reinterpret_cast<const SortedHubs::Hub*>(array.address),
           reinterpret_cast<const NodeId*>(array.address + list_bytes),
           static_cast<std::uint32_t>(hubs.size())},
          array.owner};
}

}  // namespace hopd::daemon
