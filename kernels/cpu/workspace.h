#pragma once

#include <array>
#include <vector>

#include "kernels/cpu/node_numbering.h"
#include "kernels/cpu/tree_numbering.h"
#include "kernels/job.h"
#include "kernels/rules/result_layout.h"

namespace hopd::kernels {

template <class T>
void grow_to(std::vector<T>& values, std::size_t size) {
  if (values.size() < size) values.resize(size);
}

// A job's scratch. The vectors keep their memory from burst to burst.
struct Workspace {
  const Job* job = nullptr;
  Outcome progress;
  std::vector<NodeId> nodes;
  std::vector<std::uint32_t> sources;  // Node ids after `expand`, positions after `merge`.
  std::vector<Position> targets;
  std::vector<EdgeOffset> edge_ids;
  NodeNumbering numbering;

  // Only where the job is disjoint.
  std::vector<Position> trees;
  TreeNumbering tree_numbering;

  // Only where the job has a part.
  std::array<FetchedRows, kIdLists> fetched{};
  std::optional<std::uint32_t> failed_rank;

  std::uint64_t id_at(bool of_edges, std::size_t at) const {
    return of_edges ? edge_ids[at] : nodes[at];
  }

  ResultLayout layout() const { return result_layout(progress.back(), job->extras()); }

  Time limit_of(Position row) const { return job->seed_times[trees[row]]; }

  Column column_of(Position row, PickRule rule) const {
    const Column whole = job->graph.column(nodes[row]);
    if (rule.time == TimeRule::none) return whole;
    return column_until(job->graph, whole, rule.time, limit_of(row));
  }

  bool has(std::size_t hop) const { return hop < job->hops.size(); }
  bool fits(std::size_t hop) const { return job->hops[hop].capacity.holds(progress[hop + 1]); }

  Rows frontier(std::size_t hop) const {
    return frontier_rows(job->frontier, progress.data(), static_cast<std::uint32_t>(hop));
  }

  // For a hop that has been counted, and fits.
  void make_room_for(std::size_t hop) {
    const std::size_t edges = progress[hop].edge_end + progress[hop + 1].edges_wanted;
    grow_to(sources, edges);
    grow_to(targets, edges);
    if (job->edge_ids) grow_to(edge_ids, edges);
  }
};

}  // namespace hopd::kernels
