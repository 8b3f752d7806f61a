#include "libclient/src/sampling/sampling.h"

#include <fmt/format.h>

#include <random>
#include <set>

#include "libclient/protocol/checks.h"
#include "libclient/protocol/options.h"
#include "libclient/protocol/text.h"
#include "libclient/src/graph/schema.h"
#include "libclient/src/transport/errors.h"
#include "shm/gpu.h"

namespace hopd::detail {
namespace {

void add_lists(std::vector<std::unique_ptr<wire::NumbersT>>& to, std::vector<PerTypeList> lists) {
  for (PerTypeList& list : lists)
    protocol::append(to, {.owner = list.owner, .values = std::move(list.values)});
}

std::vector<PerTypeList> fanouts_of(const GraphInfo& graph, const SampleOptions& options) {
  std::map<std::uint32_t, const std::vector<std::int64_t>*> own;
  const std::vector<std::int64_t>* first = options.fanouts.empty() ? nullptr : &options.fanouts;
  for (const auto& [name, fanouts] : options.relation_fanouts) {
    if (first == nullptr) first = &fanouts;
    const bool is_new = own.emplace(relation_number(graph, name), &fanouts).second;
    if (is_new && fanouts.size() == first->size()) continue;
    throw Error(
        ErrorCode::invalid_argument,
        is_new ? fmt::format(
                     "{} has {} fanouts, and another relation {}. Give each one for every hop.",
                     protocol::quote(name), fanouts.size(), first->size())
               : fmt::format("{} has fanouts twice. Give them once.", protocol::quote(name)));
  }
  std::vector<PerTypeList> lists;
  for (std::uint32_t i = 0; i < graph.relations.size(); ++i) {
    const std::vector<std::int64_t>& fanouts = own.contains(i) ? *own[i] : options.fanouts;
    if (!fanouts.empty()) lists.push_back({i, fanouts});
  }
  return lists;
}

std::vector<PerTypeList> excluded_ids_of(const GraphInfo& graph, const SampleOptions& options) {
  std::map<std::uint32_t, std::set<std::int64_t>> by_relation;
  for (const auto& [name, ids] : options.excluded_edges) {
    // A negative number is no edge's id, and would be out of order on the wire.
    std::set<std::int64_t>& own = by_relation[relation_number(graph, name)];
    std::ranges::copy_if(ids, std::inserter(own, own.end()), [](auto id) { return id >= 0; });
  }
  std::vector<PerTypeList> lists;
  for (const auto& [relation, ids] : by_relation) {
    if (!ids.empty()) lists.push_back({relation, {ids.begin(), ids.end()}});
  }
  return lists;
}

// Asks for each named attribute from every node type or relation in `owners` that has it.
template <class Owner>
void ask_to_gather(wire::SampleT& request, const GraphInfo& graph, wire::Domain domain,
                   const std::vector<Owner>& owners, const std::vector<std::string>& names) {
  for (const std::string& name : std::set(names.begin(), names.end())) {
    std::set<std::string> known;
    for (std::uint32_t i = 0; i < owners.size(); ++i) {
      for (const AttributeInfo& info : owners[i].attrs) {
        known.insert(info.name);
        if (info.name != name) continue;
        protocol::append(request.gather, {.name = name,
                                          .domain = domain,
                                          .owner = i,
                                          .dtype = std::string(name_of(info.dtype)),
                                          .shape = {info.shape.begin(), info.shape.end()}});
      }
    }
    if (known.contains(name)) continue;
    refuse_name(graph, domain == wire::Domain::edge ? "edge attribute" : "node attribute", name,
                {known.begin(), known.end()});
  }
}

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

}  // namespace

std::size_t total_size(const std::vector<PerTypeList>& lists) {
  std::size_t size = 0;
  for (const PerTypeList& list : lists) size += list.values.size();
  return size;
}

std::uint64_t seed_of(std::optional<std::uint64_t> given) {
  if (given) return *given;
  // A generator of our own would give forked children the same seeds.
  std::random_device entropy;
  return std::uniform_int_distribution<std::uint64_t>(0, kChosenSeedMask)(entropy);
}

SampleTemplate::SampleTemplate(const GraphHandle& graph, const SampleOptions& options)
    : graph_(graph.shared_info()),
      device_(options.device),
      timed_(options.seed_times.has_value()),
      excluded_ids_(excluded_ids_of(graph.info(), options)) {
  const auto welcome = graph.connection().welcome();
  max_seeds_ = welcome->max_seeds;
  request_.graph = graph.reference();
  add_lists(request_.fanouts, fanouts_of(graph.info(), options));
  for (const auto& list : request_.fanouts)
    protocol::check_hop_count(list->values.size(), welcome->max_hops);
  request_.edge_ids = options.edge_ids;
  request_.options = protocol::encode_options(options);
  request_.excluded_by_id = !excluded_ids_.empty();
  ask_to_gather(request_, graph.info(), wire::Domain::node, graph.info().node_types,
                options.node_attrs);
  ask_to_gather(request_, graph.info(), wire::Domain::edge, graph.info().relations,
                options.edge_attrs);
  if (options.blocks) {
    const std::size_t hops = request_.fanouts.empty() ? 0 : request_.fanouts.front()->values.size();
    request_.blocks =
        std::make_unique<wire::BlocksT>(blocks_request(graph.info(), *options.blocks, hops));
  }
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
  request_.allow_repeats = options.allow_repeats;
}

SampleTemplate::SampleTemplate(const GraphHandle& graph, const WalkOptions& options)
    : SampleTemplate(graph, SampleOptions{.strategy = options.weighted ? Strategy::weighted
                                                                       : Strategy::uniform,
                                          .device = options.device}) {
  const RelationInfo& relation = graph.info().relation(options.relation);
  if (relation.source_type != relation.target_type) {
    throw Error(
        ErrorCode::invalid_argument,
        fmt::format("a walk stays within a node type, and {} leaves it. Name another relation.",
                    protocol::quote(relation.name)));
  }
  if (options.length < 0) {
    throw Error(ErrorCode::invalid_argument,
                fmt::format("length is {}. Give a count of steps.", options.length));
  }
  request_.walk = std::make_unique<wire::WalkT>();
  request_.walk->relation = relation_number(graph.info(), options.relation);
  request_.walk->length = options.length;
  request_.walk->p = options.p;
  request_.walk->q = options.q;
}

// ZeroMQ would drop an oversized message without a word.
void SampleTemplate::check_seed_count(std::size_t count) const {
  protocol::check_seed_count(count, max_seeds_);
}

std::shared_ptr<Call> SampleTemplate::call_for(Seeds seeds, std::uint64_t seed, bool ahead) const {
  if (request_.excluded_by_id) seeds.excluded = excluded_ids_;
  check_seed_count(std::max(total_size(seeds.nodes), total_size(seeds.excluded)));
  wire::SampleT request = request_;
  add_lists(request.seeds, std::move(seeds.nodes));
  if (timed_) add_lists(request.seed_times, {{0, std::move(seeds.times)}});
  add_lists(request.excluded, std::move(seeds.excluded));
  request.options[protocol::kSeedWord] = seed;
  request.ahead = ahead;
  std::shared_ptr<Call> call = make_call(std::move(request));
  call->device = device_;
  call->graph = graph_;
  return call;
}

}  // namespace hopd::detail
