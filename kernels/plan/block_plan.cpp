#include "kernels/plan/block_plan.h"

#include <algorithm>

namespace hopd::kernels {

BlockPlan::BlockPlan(const Job& job, const BlockRequest& request)
    : counts{.hops = job.hops(),
             .types = static_cast<std::uint32_t>(job.graph->types.size()),
             .relations = static_cast<std::uint32_t>(job.graph->relations.size()),
             .has_earlier_hops = request.frontier == Frontier::newest},
      owners(1),
      extents(counts.of_edges(job.hops(), 0)) {
  for (const SeedList list : job.seed_lists) owners.push_back({0, list.type, kNone});
  for (const Step& step : job.steps) {
    owners.push_back(
        {step.hop + 1, job.graph->relations[step.relation].source_type, step.relation});
  }
  for (std::size_t i = 0; i < request.least.size(); ++i) extents[i].least = request.least[i];
  for (std::uint32_t type = 0; type < counts.types; ++type) add_nodes(job, request, type);
  for (std::uint32_t hop = 0; hop < job.hops(); ++hop) {
    for (std::uint32_t relation = 0; relation < counts.relations; ++relation)
      add_block(job, request, hop, relation);
  }
}

BlockLayout BlockPlan::place(const Arrangement& arranged) {
  const BlockLayout layout = view([](auto& values) { return values.data(); });
  layout.place(arranged);
  return layout;
}

void BlockPlan::add_nodes(const Job& job, const BlockRequest& request, std::uint32_t type) {
  const std::uint32_t nodes = counts.of_nodes(job.hops() - (job.aggregates() ? 1 : 0), type);
  arrays.push_back({BlockPart::node, type, 0, nodes, sizeof(std::int64_t)});
  if (job.disjoint) arrays.push_back({BlockPart::tree, type, 0, nodes, sizeof(std::int64_t)});
  const auto own = request.features.find(type);
  for (std::uint32_t i = 0; i < job.attributes.size(); ++i) {
    const bool is_features = own != request.features.end() && own->second == i;
    if (job.attributes[i].list == IdList{false, static_cast<std::uint16_t>(type)} && !is_features)
      arrays.push_back({BlockPart::node_rows, type, 0, nodes, job.attributes[i].row_bytes, i});
  }
  add_features(job, request,
               {BlockPart::features, type, 0, nodes, 0,
                own != request.features.end() ? own->second : kNone});
}

void BlockPlan::add_features(const Job& job, const BlockRequest& request, BlockArray array) {
  std::uint32_t width = 0;
  const auto add_columns = [&](std::uint32_t relation, std::uint32_t from_type) {
    const auto found = request.features.find(from_type);
    if (found == request.features.end()) return;
    const AttributeView& attribute = job.attributes[found->second];
    const std::uint32_t count = attribute.columns;
    const std::uint32_t room =
        job.aggregates() ? round_up(count, FeatureColumns::kAlignment) : count;
    columns.push_back({static_cast<std::uint32_t>(arrays.size()), relation, found->second,
                       attribute.stored, width, count, room});
    width += room;
  };
  const std::size_t earlier = columns.size();
  add_columns(kNone, array.owner);
  for (std::uint32_t i = 0; job.aggregates() && i < counts.relations; ++i) {
    const RelationView& relation = job.graph->relations[i];
    if (relation.target_type == array.owner) add_columns(i, relation.source_type);
  }
  with_written_type(request.written, [&](auto value) {
    array.row_bytes = width * static_cast<std::uint32_t>(sizeof value);
  });
  if (columns.size() > earlier) arrays.push_back(array);
}

void BlockPlan::add_block(const Job& job, const BlockRequest& request, std::uint32_t hop,
                          std::uint32_t relation) {
  const RelationView& view = job.graph->relations[relation];
  const std::uint32_t edges = counts.of_edges(hop, relation);
  const auto add = [&](BlockPart part, std::uint32_t extent, std::uint32_t row_bytes,
                       std::size_t index = 0) {
    arrays.push_back({part, relation, hop, extent, row_bytes, static_cast<std::uint32_t>(index)});
  };
  add(BlockPart::offsets, counts.of_nodes(hop, view.target_type), sizeof(Position));
  if (job.aggregates() && hop + 1 == job.hops()) return;
  add(BlockPart::sources, edges, sizeof(Position));
  if (request.transposed) {
    add(BlockPart::transposed_offsets, counts.of_nodes(hop + 1, view.source_type), sizeof(Position),
        transposes.size());
    for (const BlockPart part : {BlockPart::transposed_targets, BlockPart::transposed_edges})
      add(part, edges, sizeof(Position), transposes.size());
    transposes.push_back({hop, relation});
  }
  if (request.edge_ids) add(BlockPart::edge, edges, sizeof(std::int64_t));
  for (std::size_t i = 0; i < job.attributes.size(); ++i) {
    if (job.attributes[i].list == IdList{true, static_cast<std::uint16_t>(relation)})
      add(BlockPart::edge_rows, edges, job.attributes[i].row_bytes, i);
  }
}

}  // namespace hopd::kernels
