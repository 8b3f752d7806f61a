#include "libclient/src/sampling.h"

#include <random>

#include "libclient/protocol/checks.h"
#include "libclient/src/errors.h"
#include "libclient/src/lease.h"

namespace hopd::detail {
namespace {

static_assert(static_cast<int>(Strategy::first) == static_cast<int>(wire::Strategy::first) &&
              static_cast<int>(Frontier::all) == static_cast<int>(wire::Frontier::all));

std::unique_ptr<wire::NumbersT> numbers(std::vector<std::int64_t> values) {
  auto list = std::make_unique<wire::NumbersT>();
  list->values = std::move(values);
  return list;
}

std::vector<std::int64_t> only_list(std::vector<std::unique_ptr<wire::NumbersT>>& lists) {
  return std::move(expect(lists.size() == 1 ? lists[0].get() : nullptr).values);
}

Array array_in(const wire::SampledT& result, std::string_view name,
               const std::shared_ptr<Lease>& lease, Device device) {
  for (const auto& array : result.arrays) {
    if (array->name != name || array->count == 0) continue;
    const std::span<std::byte> chunk = expect(lease.get()).chunk().bytes;
    const bool inside = array->offset <= chunk.size() &&
                        array->count <= (chunk.size() - array->offset) / sizeof(std::int64_t);
    std::byte& first = expect(inside ? chunk.data() + array->offset : nullptr);
    return {lease, {reinterpret_cast<std::int64_t*>(&first), array->count}, device};
  }
  return {nullptr, {}, device};
}

Batch batch_from(Answer& answer, const Call& call) {
  wire::SampledT& result = expect(answer.body.AsSampled());
  const auto array = [&](std::string_view name) {
    return array_in(result, name, answer.lease, call.device);
  };
  return {.node = array("node"),
          .row = array("row"),
          .col = array("col"),
          .edge = array("edge"),
          .num_sampled_nodes = only_list(result.num_sampled_nodes),
          .num_sampled_edges = only_list(result.num_sampled_edges),
          .seed = call.request.body.AsSample()->seed};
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
    : device_(options.device) {
  const auto welcome = graph.connection().welcome();
  max_seeds_ = welcome->max_seeds;
  protocol::check_hop_count(options.fanouts.size(), welcome->max_hops);
  request_.graph = graph.reference();
  request_.fanouts.push_back(numbers(options.fanouts));
  request_.strategy = static_cast<wire::Strategy>(options.strategy);
  request_.replace = options.replace;
  request_.frontier = static_cast<wire::Frontier>(options.frontier);
  request_.edge_ids = options.edge_ids;
  if (device_.is_cuda()) {
    const shm::GpuUuid uuid = reporting_errors([&] { return shm::gpu_uuid(device_.index()); });
    request_.gpu.assign(uuid.begin(), uuid.end());
  }
}

SampleTemplate::SampleTemplate(const GraphHandle& graph, const SubgraphOptions& options)
    : SampleTemplate(graph, SampleOptions{.edge_ids = options.edge_ids, .device = options.device}) {
  request_.subgraph = true;
}

std::shared_ptr<Call> SampleTemplate::call_for(IdView seeds, std::uint64_t seed, bool ahead) const {
  // ZeroMQ would drop an oversized message without a word.
  protocol::check_seed_count(seeds.size(), max_seeds_);
  wire::SampleT request = request_;
  request.seeds.push_back(numbers(copy_ids(seeds)));
  request.seed = seed;
  request.ahead = ahead;
  std::shared_ptr<Call> call = make_call(std::move(request));
  call->device = device_;
  return call;
}

Collected collect(Connection& connection, const std::shared_ptr<Call>& call) {
  // More than one, because other threads may take the room that this one makes.
  constexpr int kMostRetries = 3;
  bool was_put_off = false;
  for (int retries = 0;;) {
    try {
      Answer answer = connection.take_answer(call);
      if (answer.body.AsLater() == nullptr || !call->is_read_ahead()) {
        const std::uint64_t bytes = expect(answer.body.AsSampled()).slot_bytes;
        return {batch_from(answer, *call), bytes, was_put_off};
      }
      was_put_off = true;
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
