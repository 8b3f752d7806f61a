#include "kernels/plan/result.h"

#include <algorithm>

namespace hopd::kernels {

Runs::Runs(const Job& job) : marks(job.mark_after(static_cast<std::uint32_t>(job.steps.size()))) {
  if (job.graph->is_plain()) return;
  for (std::uint32_t mark = 1; mark < marks; ++mark) of_nodes.push_back({mark, job.type_at(mark)});
  for (std::uint32_t step = 0; step < job.steps.size(); ++step) {
    of_edges.push_back({job.mark_after(step), job.steps[step].relation});
  }
  for (std::vector<Run>* runs : {&of_nodes, &of_edges}) {
    std::ranges::sort(*runs, {}, [](const Run& run) { return std::pair(run.owner, run.mark); });
  }
  node_bounds.resize(job.graph->types.size() + 1);
  edge_bounds.resize(job.graph->relations.size() + 1);
  shifts.resize(marks);
}

Arrangement Runs::arrange(const Outcome& outcome) {
  const Arrangement arranged = view(outcome.data(), [](auto& values) { return values.data(); });
  arranged.arrange();
  return arranged;
}

ResultMap map_result(const Job& job, const Outcome& outcome) {
  Runs runs(job);
  const Arrangement arranged = runs.arrange(outcome);
  ResultMap map{result_layout(outcome.back(), job.extras()), job.extras()};
  const auto types = static_cast<std::uint16_t>(job.graph->types.size());
  const auto relations = static_cast<std::uint16_t>(job.graph->relations.size());
  for (std::uint16_t type = 0; type < types; ++type) {
    map.types.push_back({arranged.group({false, type}), std::vector<std::int64_t>(job.hops() + 1)});
  }
  for (std::uint16_t relation = 0; relation < relations; ++relation) {
    map.relations.push_back(
        {arranged.group({true, relation}), std::vector<std::int64_t>(job.hops())});
  }
  for (const SeedList list : job.seed_lists) map.types[list.type].counts[0] = list.count;
  for (std::uint32_t i = 0; i < job.steps.size(); ++i) {
    const Step& step = job.steps[i];
    const Progress& before = outcome[job.mark_before(i)];
    const Progress& after = outcome[job.mark_after(i)];
    map.types[job.relation_of(i).source_type].counts[step.hop + 1] +=
        after.node_end - before.node_end;
    map.relations[step.relation].counts[step.hop] += after.edge_end - before.edge_end;
  }
  if (job.blocks) {
    map.blocks.emplace(job, *job.blocks).place(arranged);
    if (job.aggregates()) {
      for (ResultMap::Group& type : map.types) type.counts.back() = 0;
    }
    return map;
  }
  for (std::size_t i = 0; i < job.attributes.size(); ++i) {
    map.attributes.push_back(attribute_start(map.layout, arranged, job.attributes.data(), i));
  }
  return map;
}

std::uint64_t result_size(const Job& job, const Arrangement& arranged) {
  if (job.blocks) return *BlockPlan(job, *job.blocks).place(arranged).bytes / sizeof(std::int64_t);
  const ResultLayout layout = result_layout(arranged.total(), job.extras());
  if (job.attributes.empty()) return layout.end;
  return attribute_start(layout, arranged, job.attributes.data(), job.attributes.size());
}

std::uint64_t result_size(const Job& job, const Outcome& outcome) {
  if (job.attributes.empty() && !job.blocks) return result_layout(outcome.back(), job.extras()).end;
  return result_size(job, Runs(job).arrange(outcome));
}

std::uint64_t largest_result_size(const Job& job) {
  Outcome full = job.first_outcome();
  std::vector<std::uint64_t> edges_from(job.graph->types.size());
  for (std::uint32_t i = 0; i < job.steps.size(); ++i) {
    const Position edges = job.steps[i].capacity.edges;
    std::uint64_t& earlier = edges_from[job.relation_of(i).source_type];
    const std::uint64_t found = job.max_sources(i, earlier + edges) - job.max_sources(i, earlier);
    earlier += edges;
    const Progress before = full[job.mark_before(i)];
    full[job.mark_after(i)] = {before.node_end + static_cast<Position>(found),
                               before.edge_end + edges};
  }
  return result_size(job, full);
}

}  // namespace hopd::kernels
