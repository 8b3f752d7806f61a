#include "libclient/src/sampling/answers.h"

#include "libclient/protocol/attributes.h"
#include "libclient/protocol/options.h"
#include "libclient/src/sampling/blocks.h"
#include "libclient/src/transport/errors.h"
#include "libclient/src/transport/lease.h"

namespace hopd::detail {
namespace {

template <class T>
T& owner_in(std::vector<T>& owners, std::uint32_t owner) {
  return expect(owner < owners.size() ? &owners[owner] : nullptr);
}

// A sample's arrays, indexed by the wire's numbers for node types and relations.
struct Parts {
  Parts(Answer& answer, const Call& call);
  void add_gathered(const Answer& answer, const Call& call);
  Array array_at(std::uint64_t offset, std::uint64_t count, const std::shared_ptr<Lease>& lease,
                 Device device);

  std::uint64_t first_byte = UINT64_MAX;  // The range of the chunk that the arrays cover.
  std::uint64_t end_byte = 0;
  std::vector<SampledNodes> nodes;
  std::vector<SampledEdges> edges;
  Tensor memory;
};

Parts::Parts(Answer& answer, const Call& call) {
  const Array none(nullptr, {}, call.device);
  nodes.assign(call.graph->node_types.size(), {none, none});
  edges.assign(call.graph->relations.size(), {none, none, none});
  wire::SampledT& result = expect(answer.body.AsSampled());
  for (const auto& each : result.arrays) {
    const Array array = array_at(each->offset, each->count, answer.lease, call.device);
    if (each->name == "node") owner_in(nodes, each->owner).node = array;
    if (each->name == "batch") owner_in(nodes, each->owner).batch = array;
    if (each->name == "row") owner_in(edges, each->owner).row = array;
    if (each->name == "col") owner_in(edges, each->owner).col = array;
    if (each->name == "edge" && call.request.body.AsSample()->edge_ids)
      owner_in(edges, each->owner).edge = array;
  }
  for (const auto& list : result.num_sampled_nodes)
    owner_in(nodes, list->owner).num_sampled_nodes = std::move(list->values);
  for (const auto& list : result.num_sampled_edges)
    owner_in(edges, list->owner).num_sampled_edges = std::move(list->values);
  if (call.request.body.AsSample()->blocks) {
    const auto at = [&](std::uint64_t offset, std::uint64_t words) {
      return array_at(offset, words, answer.lease, call.device);
    };
    memory = read_blocks(expect(result.blocks.get()), call, at, nodes, edges);
  } else {
    add_gathered(answer, call);
  }
  if (first_byte < end_byte) {
    answer.lease->hand_over(answer.lease->chunk().bytes.subspan(first_byte, end_byte - first_byte));
  }
}

Array Parts::array_at(std::uint64_t offset, std::uint64_t count,
                      const std::shared_ptr<Lease>& lease, Device device) {
  if (count == 0) return {nullptr, {}, device};
  const std::span<std::byte> chunk = expect(lease.get()).chunk().bytes;
  const bool inside =
      offset <= chunk.size() && count <= (chunk.size() - offset) / sizeof(std::int64_t);
  std::byte& first = expect(inside ? chunk.data() + offset : nullptr);
  first_byte = std::min(first_byte, offset);
  end_byte = std::max(end_byte, offset + count * sizeof(std::int64_t));
  return {lease, {reinterpret_cast<std::int64_t*>(&first), count}, device};
}

// The request carries each attribute's type and shape, though the daemon needs neither.
void Parts::add_gathered(const Answer& answer, const Call& call) {
  const auto& asked = call.request.body.AsSample()->gather;
  const std::vector<std::uint64_t>& offsets = answer.body.AsSampled()->gathered;
  for (std::size_t i = 0; i < asked.size(); ++i) {
    const wire::ArraySpecT& spec = *asked[i];
    const bool of_edges = spec.domain == wire::Domain::edge;
    std::vector<std::int64_t> shape(spec.shape.begin(), spec.shape.end());
    shape[0] = std::ssize(of_edges ? edges[spec.owner].row : nodes[spec.owner].node);
    const std::uint64_t bytes =
        shape[0] * protocol::checked_row_bytes(spec.name, spec.dtype, spec.shape);
    const std::uint64_t offset = expect(i < offsets.size() ? &offsets[i] : nullptr);
    (of_edges ? edges[spec.owner].edge_attrs : nodes[spec.owner].node_attrs)[spec.name] = {
        array_at(offset, (bytes + sizeof(std::int64_t) - 1) / sizeof(std::int64_t), answer.lease,
                 call.device),
        protocol::dtype_named(spec.dtype).value_or(DType{}), std::move(shape)};
  }
}

Batch batch_from(Answer& answer, const Call& call) {
  Parts parts(answer, call);
  const GraphInfo& graph = *call.graph;
  const std::uint64_t seed = call.request.body.AsSample()->options[protocol::kSeedWord];
  if (!graph.is_typed())
    return {std::move(parts.nodes[0]),
            std::move(parts.edges[0]),
            seed,
            call.links,
            {},
            {},
            parts.memory};
  Batch batch{{}, {}, seed, call.links, {}, {}, parts.memory};
  for (std::size_t i = 0; i < parts.nodes.size(); ++i)
    batch.node_types[graph.node_types[i].name] = std::move(parts.nodes[i]);
  for (std::size_t i = 0; i < parts.edges.size(); ++i)
    batch.relations[graph.relations[i].name] = std::move(parts.edges[i]);
  return batch;
}

}  // namespace

Collected collect(Connection& connection, const std::shared_ptr<Call>& call) {
  // One retry is not enough, since other threads may take the memory that this thread frees.
  constexpr int kMostRetries = 3;
  for (int retries = 0;;) {
    try {
      Answer answer = connection.take_answer(call);
      if (answer.body.AsLater() == nullptr || !call->is_read_ahead()) {
        const std::uint64_t bytes = expect(answer.body.AsSampled()).slot_bytes;
        return {batch_from(answer, *call), bytes};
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
