#pragma once

#include <hopd/error.h>

#include <cstdint>
#include <memory>
#include <vector>

namespace hopd {

namespace detail {
struct Book;
}

// Tells which rank of a cluster owns each node. A trainer that takes its own rank's nodes as seeds
// keeps its first hop local. A graph that is not partitioned is shared out in balanced ranges.
class HOPD_API PartitionBook {
 public:
  explicit PartitionBook(std::shared_ptr<const detail::Book> book) : book_(std::move(book)) {}

  std::int64_t num_nodes() const;
  int num_ranks() const;

  int owner(std::int64_t node) const;

  // Returns the rank's nodes in ascending order, without holes (see Graph::nodes).
  std::vector<std::int64_t> nodes_on(int rank) const;

 private:
  std::shared_ptr<const detail::Book> book_;
};

}  // namespace hopd
