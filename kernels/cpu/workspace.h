#pragma once

#include <array>
#include <vector>

#include "kernels/cpu/node_numbering.h"
#include "kernels/cpu/tails.h"
#include "kernels/cpu/tree_numbering.h"
#include "kernels/plan/result.h"
#include "kernels/rules/result_layout.h"
#include "kernels/rules/row_pool.h"

namespace hopd::kernels {

template <class T>
void grow_to(std::vector<T>& values, std::size_t size) {
  if (values.size() < size) values.resize(size);
}

// A job's scratch. The vectors keep their memory from burst to burst.
struct Workspace {
  const Job* job = nullptr;
  std::vector<AttributeView> attributes;  // The job's, with any rows that are staged for it.
  Outcome progress;
  std::vector<NodeId> nodes;
  std::vector<Column> columns;         // For each target of the hop.
  std::vector<Tail> tails;             // Likewise.
  std::vector<std::uint32_t> sources;  // Node ids after `expand`, positions after `merge`.
  std::vector<Position> targets;
  std::vector<EdgeOffset> edge_ids;
  NodeNumbering numbering;

  // Only a disjoint job uses these.
  std::vector<Position> trees;
  TreeNumbering tree_numbering;

  // `arrange` sets these once the job is finished.
  Runs runs;
  Arrangement arranged{};

  // Only a job on a partitioned graph uses these.
  std::vector<FetchedRows> fetched;  // For each of the job's lists.
  std::optional<std::uint32_t> failed_rank;

  void arrange() {
    runs = Runs(*job);
    arranged = runs.arrange(progress);
  }

  std::uint64_t id_at(IdList list, Position index) const {
    const Position at = arranged.scratch_place(list, index);
    return list.of_edges ? edge_ids[at] : nodes[at];
  }

  // The row of attributes[attribute] for element `index` of that attribute's list.
  const std::byte* row_at(std::uint32_t attribute, Position index) const {
    const AttributeView& view = attributes[attribute];
    const std::uint64_t id = id_at(view.list, index);
    return job->graph->is_part
               ? fetched[view.list_number].row(attributes.data(), attribute, index, id)
               : view.row(id);
  }

  // A cancelled job on a part still runs, since the router's steps read what its steps wrote.
  bool is_abandoned() const { return !job->graph->is_part && job->is_cancelled(); }

  Time limit_of(Position target) const { return job->limits[trees[target]]; }

  Column column_of(const CscView& graph, PickRule rule, Position target) const {
    const Column whole = graph.column(nodes[target]);
    if (rule.limit == Limit::none) return whole;
    return column_within(graph, whole, rule, limit_of(target));
  }

  Range frontier(std::uint32_t step) const {
    return job->steps[step].targets.range(progress.data());
  }
  Progress& after(std::uint32_t step) { return progress[job->mark_after(step)]; }
  bool fits(std::uint32_t step) { return job->steps[step].capacity.holds(after(step)); }

  // Gives room in scratch to each of the hop's steps that fits. Their edges must have been counted.
  void place_picks(std::size_t hop) {
    const auto steps = job->steps_of(hop);
    if (steps.empty()) return;
    Position end = progress[job->mark_before(steps.front())].edge_end;
    for (const std::uint32_t step : steps) {
      if (fits(step)) end += static_cast<Position>(after(step).edges_wanted);
      after(step).pick_end = end;
    }
    grow_to(sources, end);
    grow_to(targets, end);
    if (job->edge_ids) grow_to(edge_ids, end);
  }

  Position first_pick(std::uint32_t step) {
    return after(step).pick_end - static_cast<Position>(fits(step) ? after(step).edges_wanted : 0);
  }
};

}  // namespace hopd::kernels
