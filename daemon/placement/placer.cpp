#include "daemon/placement/placer.h"

#include <sys/mman.h>

#include "daemon/graph/views.h"
#include "daemon/placement/hot_columns.h"
#include "daemon/placement/hot_rows.h"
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
    if (entry.is_attribute() || entry.name.starts_with(protocol::kKeptPrefix) ||
        rank_of(&entry) < std::ssize(kTopology))
      entries.push_back(&entry);
  }
  std::ranges::sort(entries, {}, [&](const ArrayEntry* entry) {
    return std::tuple(rank_of(entry), entry->is_attribute() ? entry->bytes : 0, entry);
  });
  return entries;
}

kernels::AttributeView attribute_view(const GraphManifest& manifest, const ArrayEntry& entry,
                                      const AddressOf& address_of) {
  const auto scalar_named = [](std::string_view name) {
    return static_cast<kernels::Scalar>(protocol::dtype_named(name).value_or(DType::uint8));
  };
  const kernels::Scalar given = scalar_named(entry.dtype);
  kernels::Scalar stored = entry.stored_as.empty() ? given : scalar_named(entry.stored_as);
  if (entry.stored_as == "int8") stored = kernels::Scalar::scaled_int8;
  const auto row_bytes =
      static_cast<std::uint32_t>(protocol::checked_row_bytes(entry.name, entry.dtype, entry.shape));
  kernels::KeptRows kept{};
  if (const ArrayEntry* const index = manifest.kept_rows_of(entry))
    kept = {reinterpret_cast<const kernels::KeptWord*>(address_of(*index)), index->first_row};
  return {.rows = address_of(entry),
          .kept = kept,
          .row_bytes = row_bytes,
          .stored_bytes = static_cast<std::uint32_t>(entry.row_bytes()),
          .columns = static_cast<std::uint32_t>(
              row_bytes / protocol::kDTypes.at(static_cast<std::size_t>(given)).bytes),
          .given = given,
          .stored = stored,
          .list = {entry.domain == Domain::edge, static_cast<std::uint16_t>(entry.owner)}};
}

void fill_views(Views& views, const BaseGraph& graph, const AddressOf& address_of) {
  const GraphManifest& manifest = graph.manifest();
  views.view = view_of(graph.arrays(), address_of);
  views.view.on_host = &graph.host_view();
  views.attributes.resize(manifest.arrays.size());
  for (std::uint16_t number = 0; const ArrayEntry& entry : manifest.arrays) {
    if (!entry.is_attribute()) continue;
    kernels::AttributeView& view = views.attributes[manifest.index_of(entry)];
    view = attribute_view(manifest, entry, address_of);
    view.index = number++;
  }
}

void add_far_attribute(const BaseGraph& graph, std::size_t index, std::uint64_t result_bytes,
                       Placement& placement) {
  // Each of an engine's bursts may stage this share of the device's budget for results.
  constexpr std::uint64_t kStagedShare = 8;
  kernels::RowSource& source = placement.far[index].source;
  source = {
      .num_rows = graph.manifest().arrays[index].bytes / placement.attributes[index].stored_bytes,
      .file = graph.arrays().at(index).on_disk(),
      .counts = &graph.use_of(index).counts,
      .most_staged_bytes = result_bytes / kStagedShare};
  // A part's rows are fetched in rounds, and are not staged.
  if (!graph.is_part()) placement.attributes[index].source = &source;
}

}  // namespace

PlacementPtr place_on_host(const BaseGraph& graph) {
  const GraphArrays& arrays = graph.arrays();
  const auto placement = std::make_shared<Placement>();
  fill_views(*placement, graph, [&](const ArrayEntry& entry) {
    return arrays.at(arrays.manifest().index_of(entry)).bytes().data();
  });
  for (std::size_t index = 0; index < placement->attributes.size(); ++index) {
    if (arrays.at(index).on_disk() != nullptr) add_far_attribute(graph, index, 0, *placement);
  }
  return placement;
}

std::uint64_t placeable_bytes(const GraphManifest& manifest) {
  std::uint64_t bytes = 0;
  for (const ArrayEntry* entry : placing_order(manifest)) bytes += entry->bytes;
  return bytes;
}

std::shared_ptr<const PlacedArray> Placer::place_array(Array& array, std::size_t device,
                                                       std::uint64_t room, Copies copies) {
  const std::span bytes = array.bytes();
  if (bytes.empty()) return std::make_shared<PlacedArray>();
  const std::lock_guard lock(mutex_);
  array.copies.resize(hardware_.devices.size());
  if (auto copy = array.copies[device].lock(); copy && bytes.size() <= room) return copy;
  Device& target = *hardware_.devices[device];
  if (copies == Copies::any && bytes.size() <= room) {
    auto copy = std::make_shared<PlacedArray>(target.copy_in(bytes.size(), [&] { return bytes; }));
    array.copies[device] = copy;
    if (copy->address != nullptr) return copy;
  }
  // Keeps the array out of swap where RLIMIT_MEMLOCK allows. A failure is harmless.
  mlock(bytes.data(), bytes.size());
  return std::make_shared<PlacedArray>(target.reach(array.host));
}

std::shared_ptr<Placement> Placer::place_arrays(const BaseGraph& graph, std::size_t device,
                                                std::uint64_t room, Copies copies) {
  const GraphManifest& manifest = graph.manifest();
  const auto placement = std::make_shared<Placement>();
  placement->room = room;
  std::vector<const std::byte*> addresses(manifest.arrays.size());
  std::vector<std::size_t> far;
  for (const ArrayEntry* entry : placing_order(manifest)) {
    const std::size_t index = manifest.index_of(*entry);
    Array& array = graph.arrays().at(index);
    const auto placed = place_array(array, device, placement->room_left(), copies);
    placement->keep(placed);
    addresses[index] = placed->address;
    if (placed->pinned_bytes > 0 && entry->name == protocol::kSources)
      placement->pinned_relations.push_back(entry->owner);
    if (entry->is_attribute() && (placed->pinned_bytes > 0 || array.on_disk() != nullptr))
      far.push_back(index);
  }
  fill_views(*placement, graph,
             [&](const ArrayEntry& entry) { return addresses[manifest.index_of(entry)]; });
  for (const std::size_t index : far)
    add_far_attribute(graph, index, hardware_.devices[device]->result_budget().limit(), *placement);
  const shm::Budget& budget = hardware_.devices[device]->graph_budget();
  placement->room = std::min(room, placement->gpu_bytes + (budget.limit() - budget.used()));
  return placement;
}

PlacementPtr Placer::place(const BaseGraph& graph, std::size_t device, std::uint64_t room,
                           const std::stop_token& stop) {
  const std::shared_ptr<Placement> placement = place_arrays(graph, device, room, Copies::any);
  Device& target = *hardware_.devices[device];
  // A byte of attributes spares more time than a byte of sources, so rows go before columns.
  copy_hot_rows(graph, target, *placement, stop);
  copy_hot_columns(graph.arrays(), graph.host_view(), placement->pinned_relations, target,
                   *placement);
  return placement;
}

PlacementPtr Placer::place_bare(const BaseGraph& graph, std::size_t device, std::uint64_t room) {
  const std::shared_ptr<Placement> placement = place_arrays(graph, device, room, Copies::existing);
  placement->room = placement->gpu_bytes;
  return placement;
}

void Placer::unpin_unused(const BaseGraph& graph) {
  const std::lock_guard lock(mutex_);
  for (std::size_t index = 0; index < graph.manifest().arrays.size(); ++index) {
    std::shared_ptr<void>& pin = graph.arrays().at(index).host.pin;
    if (pin.use_count() == 1) pin.reset();
  }
}

}  // namespace hopd::daemon
