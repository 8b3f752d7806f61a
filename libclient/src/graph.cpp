#include <hopd/graph.h>

#include "libclient/src/read_ahead.h"
#include "libclient/src/sampling.h"

namespace hopd {
namespace {

PendingBatch submit(const std::shared_ptr<detail::GraphHandle>& graph,
                    std::shared_ptr<detail::Call> call) {
  graph->connection().submit(call);
  return {graph, std::move(call)};
}

}  // namespace

const GraphInfo& Graph::info() const { return handle_->info(); }

Batch Graph::sample(IdView seeds, const SampleOptions& options) const {
  return sample_async(seeds, options).get();
}

PendingBatch Graph::sample_async(IdView seeds, const SampleOptions& options) const {
  return submit(
      handle_,
      detail::node_requests(handle_, seeds, options)->call_for_all(detail::seed_of(options)));
}

Stream Graph::stream(IdView seeds, const SampleOptions& options,
                     const StreamOptions& stream) const {
  return Stream(std::make_unique<detail::ReadAhead>(
      handle_, detail::node_requests(handle_, seeds, options), options, stream));
}

Batch Graph::sample_links(IdView sources, IdView targets, const SampleOptions& options,
                          const LinkOptions& links) const {
  const auto requests = detail::link_requests(handle_, sources, targets, options, links);
  return submit(handle_, requests->call_for_all(detail::seed_of(options))).get();
}

Stream Graph::stream_links(IdView sources, IdView targets, const SampleOptions& options,
                           const LinkOptions& links, const StreamOptions& stream) const {
  return Stream(std::make_unique<detail::ReadAhead>(
      handle_, detail::link_requests(handle_, sources, targets, options, links), options, stream));
}

Batch Graph::subgraph(IdView nodes, const SubgraphOptions& options) const {
  const detail::SampleTemplate request(*handle_, options);
  return submit(handle_, request.call_for({detail::copy_ids(nodes)}, 0, false)).get();
}

Csc Graph::csc() const {
  const std::shared_ptr<const detail::SharedGraph> shared = handle_->shared();
  const shm::GraphImage& image = shared->image;
  return {.offsets = image.array<const std::int64_t>(shm::kOffsets, shm::Domain::edge),
          .sources = image.array<const std::uint32_t>(shm::kSources, shm::Domain::edge),
          .edge_ids = image.array<const std::int64_t>(shm::kEdgeIds, shm::Domain::edge),
          .owner = shared,
          .nodes = image.array<const std::uint32_t>(shm::kRowNodes, shm::Domain::edge),
          .first_edge_ids = image.array<const std::int64_t>(shm::kFirstEdgeIds, shm::Domain::edge)};
}

}  // namespace hopd
