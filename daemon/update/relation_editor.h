#pragma once

#include "daemon/update/column_editor.h"

namespace hopd::daemon {

// Changes one relation's edges. It keeps a graph that was loaded undirected or coalesced so.
class RelationEditor {
 public:
  using Nodes = std::span<const kernels::NodeId>;

  RelationEditor(Draft& draft, std::uint32_t relation, RoleValues& values);

  void remove(Nodes sources, Nodes targets);

  // Removes all the edges from `sources` and all into `targets`.
  void erase(Nodes sources, Nodes targets);

  // Applies the weights and times that the update has set for nodes and edges that were there
  // before.
  void revise();

  // The edges' rows must have been set.
  void add(Nodes sources, Nodes targets, kernels::EdgeOffset first_id);

  // In a part, this trades with the other ranks: it takes what they know from `facts`, which may be
  // null, and adds what this rank knows to `learned`. Returns whether any edge was removed.
  bool finish(const update::Facts* facts, update::FactsT& learned);

 private:
  // Sorted by target. `edge` is a place in the given lists, and `source` one of its ends.
  struct Entry {
    kernels::NodeId target;
    kernels::NodeId source;
    std::uint32_t edge;
  };

  std::vector<Entry> entries_of(Nodes sources, Nodes targets) const;
  template <class Visit>
  void for_each_column(std::span<const Entry> entries, ColumnEditor& column, Visit visit) const;
  template <class Edit>
  void edit_in_parallel(std::span<const Entry> entries, Edit edit);
  template <class Matches>
  std::vector<kernels::NodeId> columns_with(Matches matches) const;
  void enter(std::span<const ColumnChanges> pieces);
  void enter_own_changes();
  std::vector<Entry> without_repeats(std::span<const Entry> entries, kernels::EdgeOffset first_id);
  std::vector<bool>& marks();
  void note_removed(kernels::NodeId node, kernels::EdgeOffset id);

  Draft& draft_;
  std::uint32_t relation_;
  RoleValues& values_;
  const kernels::RelationView& view_;
  bool is_part_;
  EdgeOptions options_;
  kernels::EdgeOffset edge_ids_before_;
  kernels::NodeId sources_before_;
  ColumnEditor column_;
  std::vector<bool> marks_;  // By source. All are false between two columns.

  // In a part, these two cover only the columns that this rank owns.
  std::vector<kernels::NodeId> changed_;
  std::vector<std::uint64_t> removed_;
};

}  // namespace hopd::daemon
