// A version's arrays in shared host memory. Each has a segment of its own, so two versions can
// share the arrays that they have in common.
#pragma once

#include "daemon/device/device.h"
#include "daemon/graph/manifest.h"
#include "shm/segment.h"

namespace hopd::daemon {

// Throws hopd::Error, with the remedy, if the budget or the machine lacks `bytes` for a graph.
shm::Reservation reserve_for_graph(shm::Budget& budget, std::uint64_t bytes);

// One array, which starts as zeroes. Clients can map it, but never write to it.
class Array {
 public:
  Array(shm::Budget& budget, std::uint64_t bytes);

  std::span<std::byte> bytes() const { return host.bytes; }

  // A segment whose descriptor can go to a client. The array must not be empty.
  std::shared_ptr<const shm::Segment> segment_to_share() const;

  // Only the Placer uses `host` and `copies`.
  HostArray host;
  std::vector<std::weak_ptr<const PlacedArray>> copies;  // In each device's own memory.

 private:
  shm::Reservation reservation_;
  std::shared_ptr<shm::Segment> segment_;
};

class GraphArrays {
 public:
  // Allocates all that the manifest lists. Throws hopd::Error if there is no room.
  GraphArrays(GraphManifest manifest, shm::Budget& budget);

  const GraphManifest& manifest() const { return manifest_; }

  // `index` is the array's place in the manifest.
  Array& at(std::size_t index) const { return *arrays_.at(index); }

  // Empty if there is no such array.
  template <class T>
  std::span<T> array(std::string_view name, Domain domain, std::uint32_t owner = 0) const {
    const ArrayEntry* const entry = manifest_.find(name, domain, owner);
    if (entry == nullptr) return {};
    return {reinterpret_cast<T*>(at(manifest_.index_of(*entry)).bytes().data()),
            entry->bytes / sizeof(T)};
  }

  // Writes each array's digest into the manifest. No array may change afterwards.
  void seal();

  // Shares the memory of each array that `other` has too. Both must be sealed.
  void share_with(const GraphArrays& other);

 private:
  GraphManifest manifest_;
  std::vector<std::shared_ptr<Array>> arrays_;
};

}  // namespace hopd::daemon
