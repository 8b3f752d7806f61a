#include <algorithm>

#include "kernels/cuda/blocks/blocks.h"

namespace hopd::kernels {
namespace {

// An upper bound on the count of each of the layout's extents.
std::vector<std::uint64_t> most_counts(const Job& job, const BlockLayout& layout) {
  std::vector<std::uint64_t> most(layout.of_edges(layout.hops, 0));
  for (const auto [type, count] : job.seed_lists) most[layout.of_nodes(0, type)] = count;
  for (std::uint32_t i = 0; i < job.steps.size(); ++i) {
    const Step& step = job.steps[i];
    most[layout.of_nodes(step.hop + 1, job.relation_of(i).source_type)] +=
        job.max_sources(i, step.capacity.edges);
    most[layout.of_edges(step.hop, step.relation)] += step.capacity.edges;
  }
  for (std::size_t i = layout.types; i < layout.of_edges(0, 0); ++i)
    most[i] += most[i - layout.types];
  for (std::size_t i = layout.of_edges(1, 0); layout.has_earlier_hops && i < most.size(); ++i)
    most[i] += most[i - layout.relations];
  return most;
}

}  // namespace

BlockTask plan_blocks(const Job& job, const BlockRequest& request, const GatherTask& gather,
                      BlocksLaunch& launch, Regions& memory) {
  BlockPlan plan(job, request);
  const BlockLayout layout = plan.view([&](auto& values) { return memory.stage(values).data(); });
  const std::vector<std::uint64_t> most = most_counts(job, layout);

  std::vector<TransposeTask> transposes;
  for (const auto [hop, relation] : plan.transposes) {
    const std::uint32_t edges = layout.of_edges(hop, relation);
    const std::uint64_t spare_key =
        launch.sort.key_end +
        most[layout.of_nodes(hop + 1, job.graph->relations[relation].source_type)];
    transposes.push_back({edges, static_cast<Position>(most[edges]), launch.sort.places,
                          launch.sort.key_end, spare_key});
    launch.sort.places += most[edges];
    launch.sort.key_end = spare_key + 1;
  }
  std::vector<AggregateTask> aggregates(job.aggregates() ? layout.relations : 0);
  for (std::size_t i = 0; i < aggregates.size(); ++i) {
    const RelationView& relation = job.graph->relations[i];
    const auto features = request.features.find(relation.source_type);
    aggregates[i] = {features != request.features.end() ? features->second : kNone,
                     memory.scratch.take<Position>(
                         most[layout.of_nodes(job.hops() - 1, relation.target_type)] + 1)};
  }
  std::vector<const std::byte**> own_rows(layout.types);
  for (const FeatureColumns& columns : plan.columns) {
    const BlockArray& array = plan.arrays[columns.array];
    if (columns.relation == kNone)
      own_rows[array.owner] = memory.scratch.take<const std::byte*>(most[array.extent]);
  }
  const std::uint64_t edges = job.edge_capacity();
  const BlockTask task{
      .gather = gather,
      .layout = layout,
      .sources = memory.scratch.take<Position>(edges),
      .targets = memory.scratch.take<Position>(edges),
      .source_rows = job.aggregates() ? memory.scratch.take<const std::byte*>(edges) : nullptr,
      .aggregates = memory.stage(aggregates).data(),
      .transposes = memory.stage(transposes).data(),
      .columns = memory.stage(plan.columns).data(),
      .own_rows = memory.stage(own_rows).data(),
      .num_transposes = static_cast<std::uint32_t>(transposes.size()),
      .num_columns = static_cast<std::uint32_t>(plan.columns.size()),
      .reduce = job.reduction(),
      .written = request.written};
  launch.most_arrays = std::max(launch.most_arrays, layout.num_arrays);
  launch.most_transposes = std::max(launch.most_transposes, task.num_transposes);
  launch.most_columns = std::max(launch.most_columns, task.num_columns);
  for (const FeatureColumns& columns : plan.columns)
    (are_usual(columns) ? launch.has_usual_columns : launch.has_other_columns) = true;
  for (const BlockArray& array : plan.arrays) {
    if (array.part == BlockPart::node_rows || array.part == BlockPart::edge_rows)
      launch.widens |= job.attributes[array.index].is_narrow();
  }
  return task;
}

void finish_plan(BlocksLaunch& launch, const std::vector<BlockTask>& tasks, Regions& memory) {
  launch.tasks = memory.stage(tasks);
  EdgeSort& sort = launch.sort;
  if (sort.places == 0) return;
  for (std::uint64_t*& keys : sort.keys) keys = memory.scratch.take<std::uint64_t>(sort.places);
  for (Position*& edges : sort.edges) edges = memory.scratch.take<Position>(sort.places);
  const std::size_t bytes = scratch_bytes(sort);
  if (auto* const scratch = memory.scratch.take<std::byte>(bytes)) sort.scratch = {scratch, bytes};
}

}  // namespace hopd::kernels
