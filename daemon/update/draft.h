#pragma once

#include "daemon/update/column_changes.h"
#include "daemon/version/graph.h"

namespace hopd::daemon {

// A graph's next version, while an update writes it. Readers of earlier versions see none of it.
// One thread at a time may use it. A change that finds no memory throws hopd::Error.
class Draft {
 public:
  Draft(BasePtr base, Hardware& hardware);

  const BaseGraph& base() const { return *base_; }
  const GraphManifest& manifest() const { return now_.manifest; }
  const Views& views() const { return views_; }
  std::span<const kernels::NodeId> holes(std::uint32_t type) const {
    return now_.overlay.holes(*base_, type);
  }

  // An update is `begin`, its changes, `finish`, and then either `settle` or `undo`.
  void begin(std::uint64_t update_id);
  void finish();
  void settle();
  void undo();

  // The draft as it stands, on every device.
  GraphPtr snapshot();

  // New nodes and new edge ids get rows of zeroes. Lists of nodes are in rising order.
  void grow_type(std::uint32_t type, std::uint64_t num_nodes);
  void set_holes(std::uint32_t type, std::vector<kernels::NodeId> holes);
  void note_erased(std::uint32_t type, std::span<const kernels::NodeId> nodes);
  kernels::EdgeOffset take_edge_ids(std::uint32_t relation, std::uint64_t count);
  void note_removed(std::uint32_t relation, std::span<const std::uint64_t> edge_ids);

  // Sets those of the rows that this daemon holds. With a `stride` of 0, all get the same value.
  void set_rows(const ArrayEntry& attribute, std::span<const std::uint64_t> ids,
                const std::byte* rows, std::size_t stride, double largest_error = 0);

  // The pieces must change different columns, and have been made to them as they are now.
  void enter(std::uint32_t relation, std::span<const ColumnChanges> pieces);

 private:
  // Keeps a relation's largest degree exact, though seldom by a scan.
  struct LargestDegree {
    kernels::NodeId node;  // kNone until one that has it is met.
    std::uint64_t degree;
    std::uint64_t bound_on_others;
  };

  struct State {
    GraphManifest manifest;
    GraphShape shape;
    Overlay overlay;
    std::vector<LargestDegree> largest;
  };

  // What `undo` needs to take a link back.
  struct Linked {
    OverlayHistory* history;
    std::uint64_t key;
    std::uint32_t earlier;
  };

  void note_link(const Linked& link);
  State state_of_base() const;
  void refresh_views();
  void grow_attributes(Domain domain, std::uint32_t owner, std::uint64_t count);
  void note_degree(std::uint32_t relation, kernels::NodeId node, std::uint64_t before,
                   std::uint64_t degree);
  void find_largest_degree(std::uint32_t relation);

  BasePtr base_;
  MakeMirrored make_;
  State now_;
  State settled_;
  Views views_;
  std::vector<Linked> linked_;
};

// The word of GraphManifest::content that an update gives the version that it makes.
std::uint64_t content_after(const GraphManifest& manifest, std::uint64_t update_id);

// The id's row among those that this daemon holds, or kernels::kNoRow.
std::uint64_t held_row(const kernels::GraphView& graph, const ArrayEntry& attribute,
                       std::uint64_t id);

}  // namespace hopd::daemon
