// A job's operations. A sample is some Hops and perhaps a Gather; blocks may end in an Aggregate.
#pragma once

#include <functional>
#include <variant>

#include "kernels/rules/features.h"
#include "kernels/rules/walk.h"

namespace hopd::kernels {

// Walks from each seed. The walks' nodes then take the seeds' place.
struct Walk {
  WalkRule rule;
  // Gives node2vec its sorted columns, which change a walk's speed and counted work, but not its
  // nodes. The first call for a relation may take long.
  std::function<SortedHubs()> find_hubs = [] { return SortedHubs(); };
};

// Picks edges into the frontier, and numbers their sources. The range indexes Job::steps.
struct Hop {
  std::uint32_t first_step;
  std::uint32_t end_step;
};

// A hop that adds no nodes, and keeps only the edges between nodes that the job already has.
struct Induce : Hop {};

// Writes the rows of the job's attributes to its result.
struct Gather {};

// Reduces the features of the last hop's sources, whose nodes and edges the result then leaves out.
struct Aggregate {
  Reduce reduce;
};

using Operation = std::variant<Walk, Hop, Induce, Gather, Aggregate>;

}  // namespace hopd::kernels
