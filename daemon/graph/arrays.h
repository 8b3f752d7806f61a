// A version's arrays, in shared host memory or on disk. Each in memory has a segment of its own, so
// two versions can share the arrays that they have in common.
#pragma once

#include "daemon/device/device.h"
#include "daemon/disk/disk_array.h"
#include "daemon/graph/manifest.h"
#include "shm/segment.h"

namespace hopd::daemon {

// Throws hopd::Error, with the remedy, if the budget or the machine lacks `bytes` for a graph.
shm::Reservation reserve_for_graph(shm::Budget& budget, std::uint64_t bytes);

// One array, which starts as zeroes. Clients can map it, but never write to it.
class Array {
 public:
  Array(shm::Budget& budget, std::uint64_t bytes);
  explicit Array(std::unique_ptr<DiskArray> on_disk) : on_disk_(std::move(on_disk)) {}

  // An array on disk has no `bytes`.
  DiskArray* on_disk() const { return on_disk_.get(); }
  std::span<std::byte> bytes() const { return host.bytes; }

  // An array on disk must be written in order.
  void write(std::uint64_t offset, std::span<const std::byte> piece);

  // Copies the rows at `places`, which may be in any order. Throws kernels::UnreadableRows.
  void read_rows(std::span<const std::uint64_t> places, std::size_t row_bytes, std::byte* to) const;

  // A segment whose descriptor can go to a client. The array must not be empty.
  std::shared_ptr<const shm::Segment> segment_to_share() const;

  // Only the Placer uses `host` and `copies`.
  HostArray host;
  std::vector<std::weak_ptr<const PlacedArray>> copies;  // In each device's own memory.

 private:
  shm::Reservation reservation_;
  std::shared_ptr<shm::Segment> segment_;
  std::unique_ptr<DiskArray> on_disk_;
};

// Where the attributes go for which memory has no room. Without `open`, such a graph is refused.
struct DiskTier {
  std::function<std::unique_ptr<DiskArray>(const ArrayEntry&)> open;
  // Memory that no attribute may take, since other graphs will need it.
  std::uint64_t kept_back = 0;
};

// The memory that a graph needs if its attributes are on disk.
std::uint64_t least_host_bytes(const GraphManifest& manifest);

class GraphArrays {
 public:
  // Allocates all that the manifest lists. Attributes get memory from the smallest, while it lasts.
  // Throws hopd::Error if there is no room.
  GraphArrays(GraphManifest manifest, shm::Budget& budget, const DiskTier& disk = {});

  // Takes sealed arrays, one for each of the manifest's entries.
  GraphArrays(GraphManifest manifest, std::vector<std::shared_ptr<Array>> arrays)
      : manifest_(std::move(manifest)), arrays_(std::move(arrays)) {}

  const GraphManifest& manifest() const { return manifest_; }
  void set_edge_options(EdgeOptions options) { manifest_.edge_options = options; }

  // `index` is the array's place in the manifest.
  Array& at(std::size_t index) const { return *arrays_.at(index); }

  const std::shared_ptr<Array>& shared(std::size_t index) const { return arrays_.at(index); }

  // Empty if there is no such array.
  template <class T>
  std::span<T> array(std::string_view name, Domain domain, std::uint32_t owner = 0) const {
    const ArrayEntry* const entry = manifest_.find(name, domain, owner);
    if (entry == nullptr) return {};
    return {reinterpret_cast<T*>(at(manifest_.index_of(*entry)).bytes().data()),
            entry->bytes / sizeof(T)};
  }

  // The memory that the arrays take, each in whole pages.
  std::uint64_t host_bytes() const;

  std::vector<DiskArray*> on_disk() const;

  // Writes each array's digest into the manifest. No array may change afterwards.
  void seal();

  // Shares the memory of each array that `other` has too. Both must be sealed.
  void share_with(const GraphArrays& other);

 private:
  GraphManifest manifest_;
  std::vector<std::shared_ptr<Array>> arrays_;
};

}  // namespace hopd::daemon
