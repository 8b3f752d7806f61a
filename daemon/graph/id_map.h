#pragma once

#include <deque>
#include <mutex>
#include <unordered_map>

#include "daemon/graph/arrays.h"

namespace hopd::daemon {

// The ids of one mapped node type: those in a graph's arrays, and those that updates have added
// since. It serves all the versions on those arrays, and any thread may call it.
class IdMap {
 public:
  // Borrows the arrays.
  IdMap(const GraphArrays& arrays, std::uint32_t type);

  // Returns the node, or kNone, for a version with that many nodes and those holes.
  kernels::NodeId find(std::string_view id, std::uint64_t num_nodes,
                       std::span<const kernels::NodeId> holes);
  std::string_view id_of(kernels::NodeId node) const;

  // Few graphs are looked up by id, so the first `find` builds the index, unless this has.
  void build_index();
  bool has_index() const { return has_index_; }

  // The id takes the next number. `cut_to` takes ids back that no version has.
  void add(std::string_view id);
  void cut_to(std::uint64_t num_nodes);

 private:
  std::size_t stored() const { return offsets_.size() - 1; }
  std::size_t first_slot(std::string_view id) const;

  std::span<const std::uint64_t> offsets_;
  std::span<const char> text_;
  std::span<const kernels::NodeId> holes_;
  std::once_flag index_once_;
  std::atomic<bool> has_index_ = false;
  std::vector<kernels::NodeId> slots_;  // A hash table of the stored ids, probed linearly.

  mutable std::mutex mutex_;
  std::deque<std::string> added_;
  std::unordered_multimap<std::string_view, kernels::NodeId>
      added_nodes_;  // An erased id may return.
};

}  // namespace hopd::daemon
