// Choices that follow from how often training will read each node's column.
#pragma once

#include "libclient/partition/topology.h"
#include "libclient/protocol/amount.h"

namespace hopd::partition {

struct Training {
  // One list for each rank; or one for all, of which each rank will take those that it owns; or
  // none, for every node.
  std::vector<Nodes> seeds;
  std::vector<std::int64_t> fanouts{15, 10, 5};
  std::uint32_t batch_size = 1024;
};

// Gives each node to the rank whose seeds need it most, as far as balance allows.
Nodes owners_by_hotness(const Topology& graph, const Training& training, std::uint32_t ranks);

// The nodes that are hottest for their size, within so many bytes or such a share of the edges.
// Only the ranks that do not own a node count towards its heat.
Nodes hottest_rows(const Topology& graph, const Training& training, const Nodes& owners,
                   std::uint32_t ranks, protocol::Amount budget);

}  // namespace hopd::partition
