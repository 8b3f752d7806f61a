#include "daemon/load/graph_builder.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "daemon/graph/verify.h"
#include "daemon/graph/views.h"

namespace hopd::daemon {

std::pair<GraphManifest, std::vector<RelationForm>> bare_manifest(const LoadPlan& plan,
                                                                  const EdgeCounters& counted) {
  GraphManifest manifest{plan.content, plan.node_types, plan.relations};
  manifest.loaded_by = plan.loaded_by;
  manifest.edge_options = {plan.undirected, plan.coalesce};
  manifest.is_temporary = plan.temporary;
  std::vector<RelationForm> forms;
  for (std::size_t i = 0; i < counted.size(); ++i) {
    const CscSizes sizes = counted[i].sizes();
    manifest.relations[i].num_edges = sizes.num_edges;
    manifest.relations[i].max_in_degree = sizes.max_in_degree;
    forms.push_back({sizes.needs_edge_ids});
  }
  return {manifest, forms};
}

GraphManifest whole_manifest(const LoadPlan& plan, const EdgeCounters& counted) {
  auto [manifest, forms] = bare_manifest(plan, counted);
  add_topology_arrays(manifest, forms);
  manifest.arrays.insert(manifest.arrays.end(), plan.arrays.begin(), plan.arrays.end());
  return manifest;
}

GraphBuilder::GraphBuilder(const LoadPlan& plan, EdgeCounters& counted, shm::Budget& budget,
                           const DiskTier& disk)
    : plan_arrays_(plan.arrays.size()), arrays_(whole_manifest(plan, counted), budget, disk) {
  for (std::uint32_t i = 0; i < counted.size(); ++i) {
    const CscArrays csc = csc_of(arrays_, i);
    std::vector<std::uint64_t> degrees = counted[i].take_degrees();
    std::inclusive_scan(degrees.begin(), degrees.end(), csc.offsets.begin() + 1);
    columns_.emplace_back(csc, std::move(degrees));
  }
}

void GraphBuilder::write_array(std::size_t array, std::uint64_t offset,
                               std::span<const std::byte> bytes) {
  const std::size_t index = arrays_.manifest().arrays.size() - plan_arrays_ + array;
  arrays_.at(index).write(offset, bytes);
}

void GraphBuilder::write_rows(std::size_t array, NodeSpan nodes, std::span<const std::byte> rows) {
  const std::size_t index = arrays_.manifest().arrays.size() - plan_arrays_ + array;
  if (arrays_.at(index).on_disk() != nullptr) {
    throw Error(
        ErrorCode::out_of_memory,
        fmt::format("attribute '{}' has no room in memory, and only rows that come in order "
                    "can go to disk. Give them in node order, without their nodes.",
                    arrays_.manifest().arrays[index].name));
  }
  const std::size_t bytes = rows.size() / nodes.size();
  for (std::size_t i = 0; i < nodes.size(); ++i)
    arrays_.at(index).write(nodes[i] * bytes, rows.subspan(i * bytes, bytes));
}

GraphArrays GraphBuilder::finish() && {
  for (BlockFiller& columns : columns_) columns.finish();
  for (std::uint32_t i = 0; i < columns_.size(); ++i) settle_columns(csc_of(arrays_, i));
  for (std::uint32_t i = 0; i < arrays_.manifest().node_types.size(); ++i) verify_ids(arrays_, i);
  arrays_.seal();
  return std::move(arrays_);
}

}  // namespace hopd::daemon
