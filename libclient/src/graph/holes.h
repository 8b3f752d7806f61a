#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "libclient/src/graph/graph_handle.h"

namespace hopd::detail {

// The numbers of one node type that stand for no node, read in the daemon's shared copy.
class Holes {
 public:
  Holes(GraphHandle& graph, const NodeTypeInfo& type);

  std::size_t size() const { return numbers_.size(); }
  bool contains(std::int64_t number) const;

  // The node that has `place` nodes before it.
  std::int64_t node_at(std::size_t place) const;

  // Returns `numbers`, which must be in ascending order, without the holes.
  std::vector<std::int64_t> removed_from(std::vector<std::int64_t> numbers) const;

 private:
  std::shared_ptr<const void> owner_;
  std::span<const std::uint32_t> numbers_;
};

}  // namespace hopd::detail
