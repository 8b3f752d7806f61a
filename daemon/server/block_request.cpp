#include <fmt/format.h>

#include "daemon/server/sample_request.h"
#include "kernels/plan/block_plan.h"
#include "libclient/protocol/attributes.h"
#include "libclient/protocol/text.h"

namespace hopd::daemon {
namespace {

using kernels::BlockRequest;
using kernels::Scalar;

static_assert(static_cast<int>(Scalar::float64) == static_cast<int>(DType::float64) &&
              static_cast<int>(wire::BlockPart::MAX) ==
                  static_cast<int>(kernels::BlockPart::edge_rows));

// On a GPU blockIdx.y chooses the array, and CUDA limits that dimension to 65,535.
constexpr std::size_t kMostBlockArrays = 1 << 15;

Scalar written_type(std::string_view name) {
  const DType dtype = protocol::dtype_named(name).value_or(DType::boolean);
  if (dtype == DType::float32 || dtype == DType::bfloat16 || dtype == DType::float16)
    return static_cast<Scalar>(dtype);
  refuse(fmt::format("features cannot be written as {}. Ask for float32, bfloat16 or float16.",
                     protocol::quote(name)));
}

void add_features(kernels::Job& job, BlockRequest& blocks, std::string_view name, bool aggregates,
                  const Graph& graph, const Views& views) {
  const GraphManifest& manifest = graph.manifest();
  std::uint64_t widest = 0;
  for (std::uint32_t type = 0; type < manifest.node_types.size(); ++type) {
    const ArrayEntry* const entry = graph.manifest().find(name, Domain::node, type);
    if (entry == nullptr || !entry->is_attribute()) continue;
    const kernels::AttributeView& attribute = views.attributes[manifest.index_of(*entry)];
    blocks.features[type] = static_cast<std::uint32_t>(job.attributes.size());
    job.add_attribute(attribute);
    widest =
        std::max<std::uint64_t>(widest, attribute.columns + kernels::FeatureColumns::kAlignment);
  }
  if (blocks.features.empty()) {
    refuse(
        fmt::format("graph '{}' has no node attribute {}. Load it with features, or name another.",
                    graph.name(), protocol::quote(name)));
  }
  const std::uint64_t sides = 1 + (aggregates ? manifest.relations.size() : 0);
  if (job.attributes.size() > kernels::kMaxAttributes ||
      sides * widest * sizeof(float) > kernels::kMaxJobSize) {
    refuse(fmt::format(
               "a sample may gather {} attributes, with 2 GiB of features a node. Ask for fewer.",
               kernels::kMaxAttributes),
           ErrorCode::limit_exceeded);
  }
}

void check_aggregation(const kernels::Job& job, const BlockRequest& blocks, const Graph& graph) {
  if (job.hops() == 0 || blocks.features.empty())
    refuse("aggregation needs features, and at least one hop. Give both, or leave it out.");
  for (const kernels::Step& step : job.steps) {
    const std::uint32_t type = job.graph->relations[step.relation].source_type;
    if (blocks.features.contains(type)) continue;
    refuse(
        fmt::format("the node type {} has no features to aggregate. Load some, give its relations "
                    "the fanout 0, or leave out aggregation.",
                    protocol::quote(graph.manifest().node_types[type].name)));
  }
}

std::vector<kernels::Position> padded_sizes(const wire::Blocks& asked, std::size_t extents) {
  std::vector<kernels::Position> rooms;
  const std::size_t given = protocol::size_of(asked.least());
  if (given != 0 && given != extents)
    refuse("the padding does not fit the hops. Give a size for each.");
  for (const std::int64_t room : protocol::copy_of(asked.least())) {
    if (room < -1 || std::cmp_greater(room, kernels::kMaxJobSize))
      refuse(fmt::format("a block cannot be padded to {} rows. Give a count below 2^31, or -1.",
                         room));
    rooms.push_back(static_cast<kernels::Position>(room));
  }
  return rooms;
}

}  // namespace

void ask_for_blocks(kernels::Job& job, const wire::Sample& request, Frontier frontier,
                    const Graph& graph, const Views& views) {
  const wire::Blocks& asked = *request.blocks();
  if (job.induces() || request.walk() != nullptr || asked.aggregate() > wire::Aggregate::MAX)
    refuse(
        "blocks are of a sample of hops, aggregated by mean, sum or max if at all. Ask for such.");
  const std::size_t types = job.graph->types.size();
  const std::size_t relations = job.graph->relations.size();
  constexpr std::size_t kArraysABlock = 6;
  if (job.hops() * (relations * kArraysABlock + job.attributes.size()) > kMostBlockArrays) {
    refuse(
        fmt::format("the blocks would have more than {} arrays. Ask for fewer hops or attributes.",
                    kMostBlockArrays),
        ErrorCode::limit_exceeded);
  }
  BlockRequest blocks{
      .frontier = frontier,
      .transposed = asked.transposed(),
      .edge_ids = request.edge_ids(),
      .least = padded_sizes(asked, (job.hops() + 1) * types + job.hops() * relations)};
  const bool aggregates = asked.aggregate() != wire::Aggregate::none;
  if (const std::string_view name = protocol::text_of(asked.features()); !name.empty()) {
    blocks.written = written_type(protocol::text_of(asked.dtype()));
    add_features(job, blocks, name, aggregates, graph, views);
  }
  if (aggregates) {
    check_aggregation(job, blocks, graph);
    const auto reduce = static_cast<kernels::Reduce>(static_cast<int>(asked.aggregate()) - 1);
    job.operations.emplace_back(kernels::Aggregate{reduce});
  }
  job.blocks = std::move(blocks);
}

}  // namespace hopd::daemon
