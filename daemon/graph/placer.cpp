#include "daemon/graph/placer.h"

#include <sys/mman.h>

#include "daemon/graph/hot_copies.h"
#include "daemon/graph/views.h"
#include "libclient/protocol/attributes.h"

namespace hopd::daemon {
namespace {

static_assert(protocol::kMaxRowBytes == kernels::kMaxRowBytes);

// The topology arrays, in the order in which they get room on a GPU. No graph has all of them.
constexpr std::array kTopology{protocol::kHeld,    protocol::kRangeEnds,    protocol::kOwners,
                               protocol::kDegrees, protocol::kHubs,         protocol::kOffsets,
                               protocol::kSources, protocol::kTimes,        protocol::kLogWeights,
                               protocol::kEdgeIds, protocol::kFirstEdgeIds, protocol::kWeightSums};

// The arrays that kernels read, in the order in which they get room.
std::vector<const ArrayEntry*> placing_order(const GraphManifest& manifest) {
  std::vector<const ArrayEntry*> entries;
  const auto rank_of = [](const ArrayEntry* entry) {
    return std::ranges::find(kTopology, entry->name) - kTopology.begin();
  };
  for (const ArrayEntry& entry : manifest.arrays) {
    if (entry.is_attribute() || rank_of(&entry) < std::ssize(kTopology)) entries.push_back(&entry);
  }
  std::ranges::sort(entries, {}, [&](const ArrayEntry* entry) {
    return std::tuple(rank_of(entry), entry->is_attribute() ? entry->bytes : 0, entry);
  });
  return entries;
}

}  // namespace

std::shared_ptr<const PlacedArray> Placer::place(Array& array, std::size_t device) {
  array.copies.resize(hardware_.devices.size());
  if (auto copy = array.copies[device].lock()) return copy;
  const auto placed = std::make_shared<PlacedArray>(hardware_.devices[device]->place(array.host));
  // A pinned array is not remembered: the next version may find room for it.
  if (placed->gpu_bytes > 0) array.copies[device] = placed;
  return placed;
}

std::vector<Placement> Placer::place(const GraphArrays& arrays, const kernels::GraphView& on_host) {
  const std::lock_guard lock(mutex_);
  const GraphManifest& manifest = arrays.manifest();
  const std::vector<const ArrayEntry*> order = placing_order(manifest);
  // Keeps the arrays out of swap where RLIMIT_MEMLOCK allows. A failure is harmless.
  for (const ArrayEntry* entry : order)
    mlock(arrays.at(manifest.index_of(*entry)).bytes().data(), entry->bytes);

  Hotness hotness;
  std::vector<Placement> placements(on_host.is_part ? 1 : hardware_.devices.size());
  for (std::size_t device = 0; device < placements.size(); ++device) {
    Placement& placement = placements[device];
    placement.attributes.resize(manifest.arrays.size());
    std::vector<const std::byte*> addresses(manifest.arrays.size());
    std::vector<std::uint32_t> pinned_relations;
    std::vector<std::size_t> pinned_node_attributes;
    for (const ArrayEntry* entry : order) {
      const std::size_t index = manifest.index_of(*entry);
      const std::shared_ptr<const PlacedArray> placed = place(arrays.at(index), device);
      placement.keep(placed);
      addresses[index] = placed->address;
      const bool is_pinned = placed->pinned_bytes > 0;
      if (is_pinned && entry->name == protocol::kSources) pinned_relations.push_back(entry->owner);
      if (!entry->is_attribute()) continue;
      if (is_pinned && entry->domain == Domain::node) pinned_node_attributes.push_back(index);
      placement.attributes[index] = {
          .rows = placed->address,
          .row_bytes = static_cast<std::uint32_t>(entry->row_bytes()),
          .list = {entry->domain == Domain::edge, static_cast<std::uint16_t>(entry->owner)},
          .index = static_cast<std::uint16_t>(index)};
    }
    placement.view = view_of(
        arrays, [&](const ArrayEntry& entry) { return addresses[manifest.index_of(entry)]; });
    placement.view.on_host = &on_host;
    // A byte of attributes spares more time than a byte of sources, so rows go before columns.
    copy_hot_rows(arrays, on_host, pinned_node_attributes, *hardware_.devices[device], placement,
                  hotness);
    copy_hot_columns(arrays, on_host, pinned_relations, *hardware_.devices[device], placement);
  }
  return placements;
}

}  // namespace hopd::daemon
