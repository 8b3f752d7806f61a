#include "libclient/src/sampling.h"

#include <random>
#include <set>

#include "libclient/protocol/attributes.h"
#include "libclient/protocol/checks.h"
#include "libclient/src/attributes.h"
#include "libclient/src/errors.h"
#include "libclient/src/lease.h"

namespace hopd::detail {
namespace {

static_assert(static_cast<int>(Strategy::labor) == static_cast<int>(wire::Strategy::labor) &&
              static_cast<int>(Frontier::all) == static_cast<int>(wire::Frontier::all));

std::unique_ptr<wire::NumbersT> numbers(std::vector<std::int64_t> values) {
  auto list = std::make_unique<wire::NumbersT>();
  list->values = std::move(values);
  return list;
}

std::vector<std::int64_t> only_list(std::vector<std::unique_ptr<wire::NumbersT>>& lists) {
  return std::move(expect(lists.size() == 1 ? lists[0].get() : nullptr).values);
}

Array array_at(std::uint64_t offset, std::uint64_t count, const std::shared_ptr<Lease>& lease,
               Device device) {
  if (count == 0) return {nullptr, {}, device};
  const std::span<std::byte> chunk = expect(lease.get()).chunk().bytes;
  const bool inside =
      offset <= chunk.size() && count <= (chunk.size() - offset) / sizeof(std::int64_t);
  std::byte& first = expect(inside ? chunk.data() + offset : nullptr);
  return {lease, {reinterpret_cast<std::int64_t*>(&first), count}, device};
}

Array array_in(const wire::SampledT& result, std::string_view name,
               const std::shared_ptr<Lease>& lease, Device device) {
  for (const auto& array : result.arrays) {
    if (array->name == name) return array_at(array->offset, array->count, lease, device);
  }
  return {nullptr, {}, device};
}

// The request carries each attribute's type and shape, though the daemon needs neither.
void add_gathered(Batch& batch, const Answer& answer, const Call& call) {
  const auto& asked = call.request.body.AsSample()->gather;
  const std::vector<std::uint64_t>& offsets = answer.body.AsSampled()->gathered;
  for (std::size_t i = 0; i < asked.size(); ++i) {
    const wire::ArraySpecT& spec = *asked[i];
    const bool of_edges = spec.domain == wire::Domain::edge;
    std::vector<std::int64_t> shape(spec.shape.begin(), spec.shape.end());
    shape[0] = std::ssize(of_edges ? batch.row : batch.node);
    const std::uint64_t bytes =
        shape[0] * protocol::checked_row_bytes(spec.name, spec.dtype, spec.shape);
    const std::uint64_t offset = expect(i < offsets.size() ? &offsets[i] : nullptr);
    (of_edges ? batch.edge_attrs : batch.node_attrs)[spec.name] = {
        array_at(offset, (bytes + sizeof(std::int64_t) - 1) / sizeof(std::int64_t), answer.lease,
                 call.device),
        protocol::dtype_named(spec.dtype).value_or(DType{}), std::move(shape)};
  }
}

void ask_to_gather(wire::SampleT& request, const GraphInfo& graph, wire::Domain domain,
                   const std::vector<std::string>& names) {
  for (const std::string& name : std::set(names.begin(), names.end())) {
    const AttributeInfo& info = find_attribute(graph, domain, name);
    wire::ArraySpecT& spec = *request.gather.emplace_back(std::make_unique<wire::ArraySpecT>());
    spec.name = name;
    spec.domain = domain;
    spec.dtype = name_of(info.dtype);
    spec.shape.assign(info.shape.begin(), info.shape.end());
  }
}

Batch batch_from(Answer& answer, const Call& call) {
  wire::SampledT& result = expect(answer.body.AsSampled());
  const auto array = [&](std::string_view name) {
    return array_in(result, name, answer.lease, call.device);
  };
  Batch batch{.node = array("node"),
              .row = array("row"),
              .col = array("col"),
              .edge = array(call.request.body.AsSample()->edge_ids ? "edge" : ""),
              .num_sampled_nodes = only_list(result.num_sampled_nodes),
              .num_sampled_edges = only_list(result.num_sampled_edges),
              .seed = call.request.body.AsSample()->seed,
              .batch = array("batch"),
              .links = call.links};
  add_gathered(batch, answer, call);
  return batch;
}

}  // namespace

std::uint64_t seed_of(const SampleOptions& options) {
  if (options.seed) return *options.seed;
  // Not a generator of our own, whose state forked children would share.
  std::random_device entropy;
  return std::uniform_int_distribution<std::uint64_t>(0, kChosenSeedMask)(entropy);
}

std::vector<std::int64_t> copy_ids(IdView ids) {
  std::vector<std::int64_t> copy(ids.size());
  for (std::size_t i = 0; i < copy.size(); ++i) copy[i] = ids[i];
  return copy;
}

SampleTemplate::SampleTemplate(const GraphHandle& graph, const SampleOptions& options)
    : device_(options.device), timed_(options.seed_times.has_value()) {
  const auto welcome = graph.connection().welcome();
  max_seeds_ = welcome->max_seeds;
  protocol::check_hop_count(options.fanouts.size(), welcome->max_hops);
  request_.graph = graph.reference();
  request_.fanouts.push_back(numbers(options.fanouts));
  request_.strategy = static_cast<wire::Strategy>(options.strategy);
  request_.replace = options.replace;
  request_.frontier = static_cast<wire::Frontier>(options.frontier);
  request_.edge_ids = options.edge_ids;
  request_.disjoint = options.disjoint;
  request_.strict = options.strict;
  ask_to_gather(request_, graph.info(), wire::Domain::node, options.node_attrs);
  ask_to_gather(request_, graph.info(), wire::Domain::edge, options.edge_attrs);
  if (device_.is_cuda()) {
    const shm::GpuUuid uuid = reporting_errors([&] { return shm::gpu_uuid(device_.index()); });
    request_.gpu.assign(uuid.begin(), uuid.end());
  }
}

SampleTemplate::SampleTemplate(const GraphHandle& graph, const SubgraphOptions& options)
    : SampleTemplate(graph, SampleOptions{.edge_ids = options.edge_ids,
                                          .device = options.device,
                                          .node_attrs = options.node_attrs,
                                          .edge_attrs = options.edge_attrs}) {
  request_.subgraph = true;
}

// ZeroMQ would drop an oversized message without a word.
void SampleTemplate::check_seed_count(std::size_t count) const {
  protocol::check_seed_count(count, max_seeds_);
}

std::shared_ptr<Call> SampleTemplate::call_for(Seeds seeds, std::uint64_t seed, bool ahead) const {
  check_seed_count(std::max(seeds.nodes.size(), seeds.excluded.size()));
  wire::SampleT request = request_;
  request.seeds.push_back(numbers(std::move(seeds.nodes)));
  if (timed_) request.seed_times.push_back(numbers(std::move(seeds.times)));
  request.excluded = std::move(seeds.excluded);
  request.seed = seed;
  request.ahead = ahead;
  std::shared_ptr<Call> call = make_call(std::move(request));
  call->device = device_;
  return call;
}

Collected collect(Connection& connection, const std::shared_ptr<Call>& call) {
  // More than one, because other threads may take the room that this one makes.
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
