// What a job's result holds, and where.
#pragma once

#include <vector>

#include "kernels/plan/block_plan.h"

namespace hopd::kernels {

// Owns the arrays that an Arrangement points to. They are empty for a plain graph.
struct Runs {
  Runs() = default;
  explicit Runs(const Job& job);

  // place(vector) gives the address at which the device has that vector.
  template <class Place>
  Arrangement view(const Progress* progress, Place place) {
    Arrangement arranged{progress, marks};
    if (shifts.empty()) return arranged;
    const auto grouping = [&](std::vector<Run>& runs, std::vector<Position>& bounds) {
      return Grouping{place(runs), place(bounds), static_cast<std::uint32_t>(runs.size()),
                      static_cast<std::uint32_t>(bounds.size() - 1)};
    };
    arranged.shifts = place(shifts);
    arranged.nodes = grouping(of_nodes, node_bounds);
    arranged.edges = grouping(of_edges, edge_bounds);
    return arranged;
  }

  // Arranges on the host. The result borrows from `outcome` and from this object.
  Arrangement arrange(const Outcome& outcome);

  std::uint32_t marks = 0;
  std::vector<Run> of_nodes;
  std::vector<Run> of_edges;
  std::vector<Position> node_bounds;
  std::vector<Position> edge_bounds;
  std::vector<Position> shifts;
};

// Places and sizes are in int64 elements.
struct ResultMap {
  struct Group {
    Range range;
    std::vector<std::int64_t> counts;  // One a hop. A type's list begins with its count of seeds.
  };

  ResultLayout layout;
  Extras extras;
  std::vector<Group> types;
  std::vector<Group> relations;
  std::vector<std::uint64_t> attributes;
  std::optional<BlockPlan> blocks;  // Already placed. If set, only the groups' counts also apply.
};

ResultMap map_result(const Job& job, const Outcome& outcome);

std::uint64_t result_size(const Job& job, const Arrangement& arranged);
std::uint64_t result_size(const Job& job, const Outcome& outcome);
std::uint64_t largest_result_size(const Job& job);

}  // namespace hopd::kernels
