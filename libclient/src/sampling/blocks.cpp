#include "libclient/src/sampling/blocks.h"

#include <fmt/format.h>

#include "libclient/protocol/attributes.h"
#include "libclient/protocol/text.h"
#include "libclient/src/graph/schema.h"
#include "libclient/src/transport/connection.h"

namespace hopd::detail {
namespace {

constexpr std::uint32_t kOwnFeatures = UINT32_MAX;

// Appends the padded sizes, ordered by hop and then by node type or relation. -1 does not pad.
template <class NumberOf>
void add_padded_sizes(std::vector<std::int64_t>& rooms,
                      const std::map<std::string, std::vector<std::int64_t>>& given,
                      std::size_t levels, std::size_t owners, NumberOf number_of) {
  const std::size_t first = rooms.size();
  rooms.resize(first + levels * owners, -1);
  for (const auto& [name, sizes] : given) {
    if (sizes.size() != levels) {
      throw Error(ErrorCode::invalid_argument,
                  fmt::format("the padding of {} has {} sizes. Give {} for these hops.",
                              protocol::quote(name), sizes.size(), levels));
    }
    for (std::size_t i = 0; i < levels; ++i) rooms[first + i * owners + number_of(name)] = sizes[i];
  }
}

class BlockReader {
 public:
  BlockReader(const Call& call, const ArrayAt& array_at, std::vector<SampledNodes>& nodes,
              std::vector<SampledEdges>& edges)
      : graph_(*call.graph),
        request_(*call.request.body.AsSample()),
        array_at_(array_at),
        nodes_(nodes),
        edges_(edges),
        hops_(edges.front().num_sampled_edges.size()) {}

  void read_sizes(const std::vector<wire::BlockExtent>& extents) {
    const std::size_t types = nodes_.size();
    for (std::size_t relation = 0; relation < edges_.size(); ++relation) {
      const std::size_t source = type_number(graph_, graph_.relations[relation].source_type);
      const std::size_t target = type_number(graph_, graph_.relations[relation].target_type);
      edges_[relation].blocks.resize(hops_);
      for (std::size_t hop = 0; hop < hops_; ++hop) {
        const bool is_aggregated =
            request_.blocks->aggregate != wire::Aggregate::none && hop + 1 == hops_;
        Block& block = block_at(relation, hop);
        block.num_sources = item(extents, (is_aggregated ? hop : hop + 1) * types + source).room();
        block.num_targets = item(extents, hop * types + target).room();
        block.num_edges =
            item(extents, (hops_ + 1) * types + hop * edges_.size() + relation).count();
      }
    }
  }

  void read_columns(const wire::FeatureColumns& given) {
    (given.relation() == kOwnFeatures ? item(nodes_, given.type()).own_features
                                      : block_at(given.relation(), hops_ - 1).aggregated) =
        Columns{given.first(), given.count()};
  }

  void read_array(const wire::BlockArray& array) {
    const Array words =
        array_at_(array.offset(), (std::uint64_t{array.rows()} * array.row_bytes() + 7) / 8);
    const auto numbers = [&](Tensor Block::* field, DType dtype = DType::int32) {
      block_at(array.owner(), array.hop()).*field = {words, dtype, {array.rows()}};
    };
    const auto attribute = [&](std::map<std::string, Tensor>& attrs) {
      const wire::ArraySpecT& spec = *item(request_.gather, array.attribute());
      std::vector<std::int64_t> shape(spec.shape.begin(), spec.shape.end());
      shape[0] = array.rows();
      attrs[spec.name] = {words, protocol::dtype_named(spec.dtype).value_or(DType{}), shape};
    };
    switch (array.part()) {
      case wire::BlockPart::node:
        item(nodes_, array.owner()).node = words;
        return;
      case wire::BlockPart::tree:
        item(nodes_, array.owner()).batch = words;
        return;
      case wire::BlockPart::node_rows:
        return attribute(item(nodes_, array.owner()).node_attrs);
      case wire::BlockPart::features: {
        const DType dtype = protocol::dtype_named(request_.blocks->dtype).value_or(DType{});
        const auto columns = static_cast<std::int64_t>(array.row_bytes() / bytes_of(dtype));
        item(nodes_, array.owner()).features = Tensor(words, dtype, {array.rows(), columns});
        return;
      }
      case wire::BlockPart::offsets:
        return numbers(&Block::offsets);
      case wire::BlockPart::sources:
        return numbers(&Block::sources);
      case wire::BlockPart::transposed_offsets:
        return numbers(&Block::transposed_offsets);
      case wire::BlockPart::transposed_targets:
        return numbers(&Block::transposed_targets);
      case wire::BlockPart::transposed_edges:
        return numbers(&Block::transposed_edges);
      case wire::BlockPart::edge:
        return numbers(&Block::edge, DType::int64);
      case wire::BlockPart::edge_rows:
        return attribute(block_at(array.owner(), array.hop()).edge_attrs);
    }
  }

 private:
  template <class Items>
  static auto item(Items& items, std::size_t i) -> decltype(items[i]) {
    return expect(i < items.size() ? &items[i] : nullptr);
  }

  Block& block_at(std::size_t relation, std::size_t hop) {
    return item(item(edges_, relation).blocks, hops_ - 1 - hop);
  }

  const GraphInfo& graph_;
  const wire::SampleT& request_;
  const ArrayAt& array_at_;
  std::vector<SampledNodes>& nodes_;
  std::vector<SampledEdges>& edges_;
  std::size_t hops_;
};

}  // namespace

wire::BlocksT blocks_request(const GraphInfo& graph, const BlockOptions& options,
                             std::size_t hops) {
  wire::BlocksT request;
  request.transposed = options.transposed;
  request.features = options.features;
  request.dtype = name_of(options.dtype);
  if (options.aggregate)
    request.aggregate = static_cast<wire::Aggregate>(static_cast<int>(*options.aggregate) + 1);
  if (options.padded_nodes.empty() && options.padded_edges.empty()) return request;
  add_padded_sizes(request.least, options.padded_nodes, hops + 1, graph.node_types.size(),
                   [&](const std::string& name) { return type_number(graph, name); });
  add_padded_sizes(request.least, options.padded_edges, hops, graph.relations.size(),
                   [&](const std::string& name) { return relation_number(graph, name); });
  return request;
}

Tensor read_blocks(const wire::SampledBlocksT& answer, const Call& call, const ArrayAt& array_at,
                   std::vector<SampledNodes>& nodes, std::vector<SampledEdges>& edges) {
  BlockReader reader(call, array_at, nodes, edges);
  reader.read_sizes(answer.extents);
  for (const wire::BlockArray& array : answer.arrays) reader.read_array(array);
  for (const wire::FeatureColumns& columns : answer.columns) reader.read_columns(columns);
  return {array_at(answer.offset, answer.bytes / 8),
          DType::uint8,
          {static_cast<std::int64_t>(answer.bytes)}};
}

}  // namespace hopd::detail
