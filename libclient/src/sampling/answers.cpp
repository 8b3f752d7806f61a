#include "libclient/src/sampling/answers.h"

#include "libclient/protocol/attributes.h"
#include "libclient/protocol/options.h"
#include "libclient/src/graph/schema.h"
#include "libclient/src/transport/lease.h"

namespace hopd::detail {
namespace {

constexpr std::uint32_t kOwnFeatures = UINT32_MAX;

// Indexes by a number that the daemon sent.
template <class Items>
auto& item(Items& items, std::size_t i) {
  return expect(i < items.size() ? &items[i] : nullptr);
}

// Gives each owner in turn an equal run of the counts.
template <class Owner>
void deal(std::span<const std::int64_t> counts, std::vector<Owner>& owners,
          std::vector<std::int64_t> Owner::* list) {
  for (std::size_t i = 0; i < owners.size(); ++i) {
    const std::size_t length = counts.size() / owners.size();
    const std::span run = counts.subspan(i * length, length);
    (owners[i].*list).assign(run.begin(), run.end());
  }
}

// The request carries each attribute's type and shape, though the daemon needs neither.
Tensor attribute_rows(const wire::ArraySpecT& spec, Array words, std::int64_t rows) {
  std::vector<std::int64_t> shape(spec.shape.begin(), spec.shape.end());
  shape[0] = rows;
  return {std::move(words), protocol::dtype_named(spec.dtype).value_or(DType{}), std::move(shape)};
}

// Finds a sample's arrays in its slot.
class AnswerReader {
 public:
  AnswerReader(const Answer& answer, const Call& call)
      : call_(call),
        graph_(*call.graph),
        request_(*call.request.body.AsSample()),
        result_(expect(answer.body.AsSampled())),
        lease_(answer.lease) {}

  Batch read() && {
    Batch batch{{}, {}, request_.options[protocol::kSeedWord], call_.links};
    batch.version = result_.version;
    read_lists();
    if (request_.blocks) {
      batch.memory = read_blocks(expect(result_.blocks.get()));
    } else {
      read_gathered();
    }
    if (first_byte_ < end_byte_) {
      lease_->hand_over(lease_->chunk().bytes.subspan(first_byte_, end_byte_ - first_byte_));
    }
    if (!graph_.is_typed()) {
      static_cast<SampledNodes&>(batch) = std::move(nodes_[0]);
      static_cast<SampledEdges&>(batch) = std::move(edges_[0]);
      return batch;
    }
    for (std::size_t i = 0; i < nodes_.size(); ++i)
      batch.node_types[graph_.node_types[i].name] = std::move(nodes_[i]);
    for (std::size_t i = 0; i < edges_.size(); ++i)
      batch.relations[graph_.relations[i].name] = std::move(edges_[i]);
    return batch;
  }

 private:
  // Returns the array of `count` int64 values at `offset` in the answer's chunk.
  Array array_at(std::uint64_t offset, std::uint64_t count) {
    if (count == 0) return {nullptr, {}, call_.device};
    const std::span<std::byte> chunk = expect(lease_.get()).chunk().bytes;
    const bool inside =
        offset <= chunk.size() && count <= (chunk.size() - offset) / sizeof(std::int64_t);
    std::byte& first = expect(inside ? chunk.data() + offset : nullptr);
    first_byte_ = std::min(first_byte_, offset);
    end_byte_ = std::max(end_byte_, offset + count * sizeof(std::int64_t));
    return {lease_, {reinterpret_cast<std::int64_t*>(&first), count}, call_.device};
  }

  void read_lists() {
    const Array none(nullptr, {}, call_.device);
    nodes_.assign(graph_.node_types.size(), {none, none});
    edges_.assign(graph_.relations.size(), {none, none, none});
    for (const wire::ResultArray& each : result_.arrays) {
      using Part = wire::ResultPart;
      const Array array = array_at(each.offset(), each.count());
      if (each.part() == Part::node) item(nodes_, each.owner()).node = array;
      if (each.part() == Part::batch) item(nodes_, each.owner()).batch = array;
      if (each.part() == Part::row) item(edges_, each.owner()).row = array;
      if (each.part() == Part::col) item(edges_, each.owner()).col = array;
      if (each.part() == Part::edge && request_.edge_ids) item(edges_, each.owner()).edge = array;
    }
    deal(result_.num_sampled_nodes, nodes_, &SampledNodes::num_sampled_nodes);
    deal(result_.num_sampled_edges, edges_, &SampledEdges::num_sampled_edges);
  }

  void read_gathered() {
    for (std::size_t i = 0; i < request_.gather.size(); ++i) {
      const wire::ArraySpecT& spec = *request_.gather[i];
      const bool of_edges = spec.domain == wire::Domain::edge;
      const auto rows = std::ssize(of_edges ? edges_[spec.owner].row : nodes_[spec.owner].node);
      const std::uint64_t bytes =
          rows * protocol::checked_row_bytes(spec.name, spec.dtype, spec.shape);
      (of_edges ? edges_[spec.owner].edge_attrs : nodes_[spec.owner].node_attrs)[spec.name] =
          attribute_rows(spec, array_at(item(result_.gathered, i), (bytes + 7) / 8), rows);
    }
  }

  // Returns Batch::memory.
  Tensor read_blocks(const wire::SampledBlocksT& blocks) {
    hops_ = edges_.front().num_sampled_edges.size();
    read_block_sizes(blocks.extents);
    for (const wire::BlockArray& array : blocks.arrays) read_block_array(array);
    for (const wire::FeatureColumns& given : blocks.columns) {
      (given.relation() == kOwnFeatures ? item(nodes_, given.type()).own_features
                                        : block_at(given.relation(), hops_ - 1).aggregated) =
          Columns{given.first(), given.count()};
    }
    return {array_at(blocks.offset, blocks.bytes / 8),
            DType::uint8,
            {static_cast<std::int64_t>(blocks.bytes)}};
  }

  void read_block_sizes(const std::vector<wire::BlockExtent>& extents) {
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

  void read_block_array(const wire::BlockArray& array) {
    const Array words =
        array_at(array.offset(), (std::uint64_t{array.rows()} * array.row_bytes() + 7) / 8);
    const auto numbers = [&](Tensor Block::* field, DType dtype = DType::int32) {
      block_at(array.owner(), array.hop()).*field = {words, dtype, {array.rows()}};
    };
    const auto attribute = [&](std::map<std::string, Tensor>& attrs) {
      const wire::ArraySpecT& spec = *item(request_.gather, array.attribute());
      attrs[spec.name] = attribute_rows(spec, words, array.rows());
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

  Block& block_at(std::size_t relation, std::size_t hop) {
    return item(item(edges_, relation).blocks, hops_ - 1 - hop);
  }

  const Call& call_;
  const GraphInfo& graph_;
  const wire::SampleT& request_;
  const wire::SampledT& result_;
  const std::shared_ptr<Lease>& lease_;
  std::vector<SampledNodes> nodes_;  // Indexed by the wire's numbers for node types and relations.
  std::vector<SampledEdges> edges_;
  std::size_t hops_ = 0;
  std::uint64_t first_byte_ = UINT64_MAX;  // The range of the chunk that the arrays cover.
  std::uint64_t end_byte_ = 0;
};

}  // namespace

Collected collect(Connection& connection, const std::shared_ptr<Call>& call) {
  // One retry is not enough, since other threads may take the memory that this thread frees.
  constexpr int kMostRetries = 3;
  for (int retries = 0;;) {
    try {
      const Answer answer = connection.take_answer(call);
      if (answer.body.AsLater() == nullptr || !call->is_read_ahead()) {
        const wire::SampledT& sampled = expect(answer.body.AsSampled());
        return {AnswerReader(answer, *call).read(), sampled.slot_bytes, sampled.usual_read_ahead};
      }
    } catch (const Error& error) {
      const bool lacks_memory =
          error.code() == ErrorCode::quota_exceeded || error.code() == ErrorCode::out_of_memory;
      if (!lacks_memory || ++retries > kMostRetries || !connection.make_room(*call)) throw;
    }
    call->request.body.AsSample()->ahead = false;
    connection.submit(call);
  }
}

}  // namespace hopd::detail
