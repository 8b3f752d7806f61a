#include <hopd/client.h>

#include "libclient/protocol/text.h"
#include "libclient/src/transport/connection.h"

namespace hopd {
namespace {

MemoryUse use_from(const std::unique_ptr<wire::MemoryUse>& use) {
  return use ? MemoryUse{use->used(), use->limit()} : MemoryUse{};
}

ClusterStatus cluster_from(const wire::ClusterStatusT& given) {
  ClusterStatus cluster{.rank = static_cast<int>(given.rank),
                        .transport = given.transport,
                        .why_no_nccl = given.why_no_nccl,
                        .traffic = {.hops = given.hops,
                                    .rows = given.rows,
                                    .remote_rows = given.remote_rows,
                                    .remote_edges = given.remote_edges,
                                    .rounds = given.rounds,
                                    .exchanges = given.exchanges,
                                    .count_bytes = given.count_bytes,
                                    .nccl_bytes = given.nccl_bytes,
                                    .zeromq_bytes = given.zeromq_bytes,
                                    .remote_attribute_bytes = given.remote_attribute_bytes},
                        .why_nccl = given.why_nccl,
                        .nccl_is_wanted = given.nccl_is_wanted};
  for (const auto& peer : given.peers) {
    cluster.peers.push_back({peer->address, peer->up, peer->trouble});
  }
  return cluster;
}

}  // namespace

Status Client::status() const {
  const wire::ReplyBodyUnion reply = connection_->ask(wire::GetStatusT{});
  const wire::StatusT& given = detail::expect(reply.AsStatus());
  Status status{.version = given.version,
                .pid = given.pid,
                .uptime_seconds = given.uptime_seconds,
                .clients = given.clients,
                .graphs = given.graphs,
                .graphs_built = given.graphs_built,
                .host_graphs = use_from(given.host_graphs),
                .host_results = use_from(given.host_results),
                .sampled_edges = given.sampled_edges,
                .failed_requests = given.failed_requests,
                .state_dir = given.state_dir,
                .disk = use_from(given.disk),
                .why_no_gpu = given.why_no_gpu,
                .descriptor_limit = given.descriptor_limit,
                .locked_memory_limit = given.locked_memory_limit,
                .updates = given.updates,
                .compactions = given.compactions};
  for (const wire::ClientStatus& each : given.client_list) {
    status.client_list.push_back(
        {each.id(), each.pid(), each.uid(), each.batches(), each.waiting(), each.result_bytes()});
  }
  for (const wire::LatencyBucket& each : given.latency)
    status.latency.push_back({each.seconds(), each.count()});
  for (const auto& graph : given.unserved) status.unserved.push_back({graph->name, graph->why});
  for (const auto& graph : given.unstored) status.unstored.push_back({graph->name, graph->why});
  if (const auto& limits = given.limits) {
    status.limits = {limits->nodes(), limits->edges(), limits->line_bytes(),
                     limits->unpacked_bytes()};
  }
  for (const auto& engine : given.engines) {
    status.engines.push_back({.device = engine->device,
                              .model = engine->model,
                              .uuid = engine->uuid.empty() ? "" : protocol::gpu_name(engine->uuid),
                              .graphs = use_from(engine->graphs),
                              .results = use_from(engine->results),
                              .bursts = engine->bursts,
                              .batches = engine->batches});
  }
  if (given.cluster) status.cluster = cluster_from(*given.cluster);
  return status;
}

}  // namespace hopd
