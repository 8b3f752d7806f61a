// What updates have changed since a graph's base arrays were built. Copying an Overlay takes a
// snapshot: the writer goes on with its own, and only adds to the memory that the two share.
#pragma once

#include <atomic>
#include <map>

#include "daemon/placement/base_graph.h"
#include "daemon/version/mirrored_array.h"

namespace hopd::daemon {

using MakeMirrored = std::function<std::shared_ptr<MirroredArray>(std::uint64_t bytes)>;

// The Link of a change whose key's newest change so far is `earlier`, which may be 0.
kernels::Link link_after(const kernels::History& history, std::uint32_t earlier);

// The memory behind a kernels::History.
class OverlayHistory {
 public:
  bool empty() const { return !array_; }
  std::uint64_t bytes() const { return array_ ? array_->bytes().size() : 0; }
  kernels::History on(std::size_t device) const;
  std::uint32_t end() const { return end_; }

  // Returns the first of `cells` new cells, and makes room for `keys` keys. The memory may move.
  std::uint32_t append(std::uint64_t keys, std::uint64_t cells, const MakeMirrored& make);

  kernels::Cell* cells() const {
    return reinterpret_cast<kernels::Cell*>(array_->bytes().data() + head_bytes());
  }

  // Makes the change at `cell`, which must be complete, the key's newest. Threads may link
  // different keys at once.
  void link(std::uint64_t key, std::uint32_t cell) {
    std::atomic_ref(newest(key)).store(cell, std::memory_order_release);
  }

  // The GPUs learn of a link, or of a write to a cell that was appended earlier, only if it is
  // noted before the next flush.
  void note_link(std::uint64_t key) { array_->note_words(&newest(key), sizeof(std::uint32_t)); }
  void note_cell(std::uint64_t cell) { array_->note_words(cells() + cell, sizeof(kernels::Cell)); }

  void flush() const {
    if (array_) array_->flush();
  }

 private:
  std::uint64_t head_bytes() const { return keys_ * sizeof(std::uint32_t); }
  std::uint32_t& newest(std::uint64_t key) const {
    return reinterpret_cast<std::uint32_t*>(array_->bytes().data())[key];
  }
  void grow(std::uint64_t keys, std::uint64_t cells, const MakeMirrored& make);

  // Each key's newest change, and then the cells. The two move together, so that an old snapshot is
  // never led to a cell that it lacks.
  std::shared_ptr<MirroredArray> array_;
  std::uint64_t keys_ = 0;
  std::uint64_t room_ = 0;
  std::uint32_t end_ = 1;
};

// A list that only grows.
class EdgeIdList {
 public:
  std::span<const std::uint64_t> ids() const { return ids_; }
  void append(std::span<const std::uint64_t> more);

 private:
  std::shared_ptr<std::vector<std::uint64_t>> memory_;
  std::span<const std::uint64_t> ids_;
};

using NodeList = std::shared_ptr<const std::vector<kernels::NodeId>>;  // In rising order.

struct Overlay {
  struct Nodes {
    NodeList holes;   // Null if they are the base's.
    NodeList erased;  // Null if there are none. Some may have been added again.
  };
  struct Edges {
    OverlayHistory columns;
    EdgeIdList removed;  // Only if the relation has attributes.
  };
  struct Rows {
    OverlayHistory set;
    std::shared_ptr<MirroredArray> added;
  };

  explicit Overlay(const GraphManifest& base)
      : types(base.node_types.size()), relations(base.relations.size()) {}

  std::uint64_t bytes() const;

  std::span<const kernels::NodeId> holes(const BaseGraph& base, std::uint32_t type) const;

  // Turns the device's views of the base into those of the version that `manifest` counts.
  void lay_over(Views& views, const BaseGraph& base, const GraphManifest& manifest,
                std::size_t device) const;

  std::vector<Nodes> types;
  std::vector<Edges> relations;
  std::map<std::size_t, Rows> attributes;  // By their places in the manifest.
};

// Copies the rows of `ids`, which count the rows that this daemon holds. `view` is the host's, and
// `array` the base's. Throws kernels::UnreadableRows.
void read_rows(const kernels::AttributeView& view, const Array& array,
               std::span<const std::uint64_t> ids, std::byte* to);

}  // namespace hopd::daemon
