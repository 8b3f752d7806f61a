#include <hopd/graph.h>

#include "libclient/protocol/elements.h"
#include "libclient/src/sampling/requests.h"
#include "libclient/src/upload/update.h"

namespace hopd {
namespace {

PendingBatch submit(const std::shared_ptr<detail::GraphHandle>& graph,
                    std::shared_ptr<detail::Call> call) {
  graph->connection().submit(call);
  return {graph, std::move(call)};
}

std::shared_ptr<detail::Call> sample_call(detail::GraphHandle& graph,
                                          const std::vector<TypedIds>& seeds,
                                          const SampleOptions& options) {
  const detail::SampleTemplate request(graph, options);
  std::size_t count = 0;
  for (const TypedIds& list : seeds) count += list.ids.size();
  request.check_seed_count(count);
  return request.call_for({detail::checked_nodes(graph.info(), seeds, "seeds"),
                           detail::checked_times(graph, options, count, "seed")},
                          detail::seed_of(options.seed), false);
}

// Makes the same call for the newest version, which the function then holds.
auto call_anew(const std::shared_ptr<detail::GraphHandle>& graph,
               const std::vector<TypedIds>& seeds, const SampleOptions& options) {
  std::vector<std::pair<std::string, std::vector<std::int64_t>>> copies;
  copies.reserve(seeds.size());
  for (const TypedIds& list : seeds) copies.emplace_back(list.type, protocol::copy_ids(list.ids));
  return [graph = graph, copies = std::move(copies), options]() mutable {
    std::vector<TypedIds> lists;
    lists.reserve(copies.size());
    for (const auto& [type, ids] : copies) lists.push_back({type, ids});
    graph = graph->open_newest();
    return sample_call(*graph, lists, options);
  };
}

PendingBatch submit_sample(const std::shared_ptr<detail::GraphHandle>& graph,
                           const std::vector<TypedIds>& seeds, const SampleOptions& options) {
  return detail::with_newest(graph, [&](const std::shared_ptr<detail::GraphHandle>& seen) {
    std::shared_ptr<detail::Call> call = sample_call(*seen, seeds, options);
    if (seen->follows()) call->if_outdated = call_anew(graph, seeds, options);
    return submit(seen, std::move(call));
  });
}

}  // namespace

const GraphInfo& Graph::info() const { return handle_->info(); }

bool Graph::follows() const { return handle_->follows(); }

Graph Graph::newest() const { return Graph(handle_->open_newest()); }

Graph Graph::following() const {
  return handle_->description().is_temporary ? *this : Graph(handle_->last_seen());
}

Graph Graph::update(const Update& update) const {
  return Graph(detail::update_graph(*handle_, update));
}

Batch Graph::sample(IdView seeds, const SampleOptions& options) const {
  return sample_async(seeds, options).get();
}

PendingBatch Graph::sample_async(IdView seeds, const SampleOptions& options) const {
  return submit_sample(handle_, {{"", seeds}}, options);
}

Batch Graph::sample_typed(const std::vector<TypedIds>& seeds, const SampleOptions& options) const {
  return submit_sample(handle_, seeds, options).get();
}

Batch Graph::sample_links(IdView sources, IdView targets, const SampleOptions& options,
                          const LinkOptions& links) const {
  if (follows()) return newest().sample_links(sources, targets, options, links);
  const auto requests = detail::link_requests(handle_, sources, targets, options, links);
  return submit(handle_, requests->call_for_all(detail::seed_of(options.seed), false)).get();
}

BatchQueue Graph::queue(const QueueOptions& options) const { return {pinned().handle_, options}; }

Batch Graph::subgraph(IdView nodes, const SubgraphOptions& options) const {
  return subgraph_typed({{"", nodes}}, options);
}

Batch Graph::subgraph_typed(const std::vector<TypedIds>& nodes,
                            const SubgraphOptions& options) const {
  if (follows()) return newest().subgraph_typed(nodes, options);
  const detail::SampleTemplate request(*handle_, options);
  return submit(handle_,
                request.call_for({detail::checked_nodes(info(), nodes, "nodes")}, 0, false))
      .get();
}

Walks Graph::walk(IdView starts, const WalkOptions& options) const {
  if (follows()) return newest().walk(starts, options);
  const detail::SampleTemplate request(*handle_, options);
  const TypedIds typed{info().relation(options.relation).target_type, starts};
  const Batch batch =
      submit(handle_, request.call_for({{detail::checked_nodes(info(), typed, "starts")}},
                                       detail::seed_of(options.seed), false))
          .get();
  const SampledNodes& walked = info().is_typed() ? batch.node_types.at(typed.type) : batch;
  return {
      {walked.node, DType::int64, {static_cast<std::int64_t>(starts.size()), options.length + 1}},
      batch.seed};
}

Csc Graph::csc(std::string_view relation, Mapping mapping) const {
  if (follows()) return newest().csc(relation, mapping);
  const std::uint32_t owner = detail::relation_number(info(), relation);
  const std::uint32_t targets = detail::type_number(info(), info().relations[owner].target_type);
  const auto owners = std::make_shared<std::vector<std::shared_ptr<const void>>>();
  const auto map = [&]<class T>(T /*type*/, std::string_view name, bool of_targets = false) {
    const auto shared =
        handle_->array<T>(name, of_targets ? wire::Domain::node : wire::Domain::edge,
                          of_targets ? targets : owner, mapping);
    owners->push_back(shared.owner);
    return shared.values;
  };
  return {.offsets = map(std::int64_t{}, protocol::kOffsets),
          .sources = map(std::uint32_t{}, protocol::kSources),
          .edge_ids = map(std::int64_t{}, protocol::kEdgeIds),
          .owner = owners,
          .nodes = map(std::uint32_t{}, protocol::kHeldNodes, true),
          .first_edge_ids = map(std::int64_t{}, protocol::kFirstEdgeIds)};
}

}  // namespace hopd
