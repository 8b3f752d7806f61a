#pragma once

#include <hopd/info.h>
#include <update_generated.h>

#include "daemon/update/draft.h"

namespace hopd::daemon {

// Finds, erases and adds the nodes of one type that an update names. It names them by number, or by
// their places in its list of ids. A node that the graph lacks makes a call throw hopd::Error.
class TypeEditor {
 public:
  using Nodes = std::span<const kernels::NodeId>;

  // `changes` is borrowed, and may be null.
  TypeEditor(Draft& draft, std::uint32_t type, const update::NodeChanges* changes);

  bool is_by_id() const { return is_by_id_; }

  // `what` says where the update names them, such as "add_edges".
  std::vector<kernels::NodeId> find(Nodes named, std::string_view what) const;

  // Leaves holes where the nodes were, and zeroes their rows. They are in rising order.
  void erase(Nodes nodes);

  // Adding goes in three steps: the nodes that the update lists as added, then any others that it
  // implies, and then `finish_adding`. The graph may get at most `most_nodes` of this type.
  void add_listed(std::uint64_t most_nodes);
  void add_if_lacking(std::uint32_t named);
  void finish_adding(std::uint64_t most_nodes);

  Nodes listed() const { return listed_; }  // In the order given. Some may have been there before.
  Nodes added() const { return added_; }    // In rising order.

  // As the user knows the node, with its type.
  std::string name_of(kernels::NodeId node) const;

 private:
  kernels::NodeId node_of(std::uint32_t named) const;
  kernels::NodeId add(std::uint32_t named);
  void check_count(std::uint64_t nodes, std::uint64_t most) const;
  [[noreturn]] void refuse_unknown(std::uint32_t named, std::string_view what) const;

  Draft& draft_;
  std::uint32_t type_;
  const update::NodeChanges* changes_;
  IdMap* id_map_;
  bool is_by_id_;
  std::vector<std::string_view> ids_;
  std::vector<kernels::NodeId> nodes_of_ids_;
  std::uint64_t num_nodes_;  // With those that are being added.
  std::vector<kernels::NodeId> listed_;
  std::vector<kernels::NodeId> added_;
};

}  // namespace hopd::daemon
