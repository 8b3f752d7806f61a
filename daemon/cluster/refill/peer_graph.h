#pragma once

#include "daemon/cluster/commit/peer_calls.h"
#include "daemon/graph/arrays.h"

namespace hopd::daemon {

// One version of a graph as another rank holds it, with no overlay. Calls throw hopd::Error.
class PeerGraph {
 public:
  PeerGraph(PeerCalls& calls, Rank rank, const peers::ListingT& listing);

  const GraphManifest& manifest() const { return manifest_; }
  const std::vector<std::uint64_t>& recent_updates() const { return recent_updates_; }

  // Its entry for the same array as `like`, or for the one called `name` of the same owner.
  const ArrayEntry* find(const ArrayEntry& like, std::string_view name = {}) const {
    return manifest_.find(name.empty() ? like.name : name, like.domain, like.owner);
  }

  void copy(const ArrayEntry& like, Array& to) const;

  // Empty if there is no such array.
  template <class T>
  std::vector<T> read(std::string_view name, Domain domain, std::uint32_t owner) const {
    const ArrayEntry* const entry = manifest_.find(name, domain, owner);
    std::vector<T> values(entry != nullptr ? entry->bytes / sizeof(T) : 0);
    if (entry == nullptr) return values;
    read(*entry, {}, std::as_writable_bytes(std::span(values)));
    require_sound(digest_of(std::as_bytes(std::span(values))) == entry->digest,
                  "the checksum of one of its arrays does not match");
    return values;
  }

  // Fills `to` with what RowsById gives for each id in turn, or without ids with the whole array.
  void read(const ArrayEntry& like, std::span<const std::uint64_t> ids,
            std::span<std::byte> to) const;

 private:
  using Take = std::function<void(std::uint64_t offset, std::span<const std::byte>)>;
  void read_pieces(const ArrayEntry& like, std::span<const std::uint64_t> ids, std::uint64_t bytes,
                   const Take& take) const;

  PeerCalls& calls_;
  Rank rank_;
  std::string name_;
  GraphManifest manifest_;
  std::vector<std::uint64_t> recent_updates_;
};

}  // namespace hopd::daemon
