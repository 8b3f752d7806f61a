// Partitions and copies nodes by heat: the chance that a training batch reads a node's column.
#pragma once

#include "libclient/partition/topology.h"
#include "libclient/protocol/amount.h"

namespace hopd::partition {

struct Training {
  // Holds one list for each rank, or one shared list from which each rank takes the seeds that it
  // owns. If it is empty, every node is a seed.
  std::vector<Nodes> seeds;
  std::vector<std::int64_t> fanouts{15, 10, 5};
  std::uint32_t batch_size = 1024;
};

// Gives each node to the rank whose seeds need it most, as far as balance allows.
Nodes owners_by_hotness(const Topology& graph, const Training& training, std::uint32_t ranks);

// Chooses the nodes to copy to every rank: the hottest for their size, within a budget of bytes or
// of edges. Only the ranks that do not own a node count towards its heat.
Nodes hottest_columns(const Topology& graph, const Training& training, const Nodes& owners,
                      std::uint32_t ranks, protocol::Amount budget);

}  // namespace hopd::partition
