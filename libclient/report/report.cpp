#include "libclient/report/report.h"

#include <fmt/format.h>

#include <algorithm>

namespace hopd::report {
namespace {

Json partition_json(const GraphInfo& graph) {
  if (graph.parts.empty()) return nullptr;
  Json parts = Json::array();
  for (const Part& part : graph.parts) {
    parts.push_back({{"rank", parts.size()},
                     {"nodes", part.nodes},
                     {"edges", part.edges},
                     {"cut_edges", part.cut_edges},
                     {"copied_nodes", part.copied_nodes},
                     {"copied_edges", part.copied_edges},
                     {"host_bytes", part.host_bytes},
                     {"gpu_bytes", part.gpu_bytes},
                     {"pinned_bytes", part.pinned_bytes},
                     {"served", part.served}});
  }
  return {{"method", graph.partitioner},
          {"replicas", graph.replicas},
          {"node_balance", balance_of(graph, &Part::nodes)},
          {"edge_balance", balance_of(graph, &Part::edges)},
          {"edge_cut", share_of(cut_edges(graph), graph.num_edges)},
          {"parts", parts}};
}

Json attributes_json(const std::vector<AttributeInfo>& attributes) {
  Json json = Json::object();
  for (const AttributeInfo& each : attributes) {
    const Tiers& tiers = each.tiers;
    const auto rate = [](std::optional<double> share) { return share ? Json(*share) : Json(); };
    json[each.name] = {{"dtype", name_of(each.dtype)},
                       {"shape", each.shape},
                       {"stored_as", name_of(each.stored_as.value_or(each.dtype))},
                       {"largest_error", each.largest_error},
                       {"gpu_bytes", tiers.gpu_bytes},
                       {"host_bytes", tiers.host_bytes},
                       {"disk_only_bytes", tiers.disk_only_bytes},
                       {"reads", tiers.reads},
                       {"gpu_hits", tiers.gpu_hits},
                       {"host_rows", tiers.host_rows},
                       {"disk_rows", tiers.disk_rows},
                       {"gpu_hit_rate", rate(gpu_hit_rate(tiers))},
                       {"host_hit_rate", rate(host_hit_rate(tiers))}};
  }
  return json;
}

Json types_json(const GraphInfo& graph) {
  Json json = Json::object();
  for (const NodeTypeInfo& type : graph.node_types) {
    if (!graph.is_typed()) break;
    json[type.name] = {{"num_nodes", type.num_nodes},
                       {"unused_ids", type.unused_ids},
                       {"ids", type.mapped_ids ? "mapped" : "kept"},
                       {"attrs", attributes_json(type.attrs)},
                       {"splits", type.splits}};
  }
  return json;
}

Json relations_json(const GraphInfo& graph) {
  Json json = Json::object();
  for (const RelationInfo& relation : graph.relations) {
    if (!graph.is_typed()) break;
    json[relation.name] = {
        {"source_type", relation.source_type},      {"target_type", relation.target_type},
        {"num_edges", relation.num_edges},          {"max_in_degree", relation.max_in_degree},
        {"attrs", attributes_json(relation.attrs)}, {"has_weights", relation.has_weights},
        {"has_times", relation.has_times}};
  }
  return json;
}

Json cluster_json(const ClusterStatus& cluster) {
  Json peers = Json::array();
  for (const PeerStatus& peer : cluster.peers) {
    peers.push_back({{"rank", peers.size()}, {"address", peer.address}, {"up", peer.up}});
    if (!peer.up) peers.back()["trouble"] = peer.trouble;
  }
  const Traffic& traffic = cluster.traffic;
  return {{"rank", cluster.rank},
          {"peers_up", peers_up(cluster)},
          {"peers_total", cluster.peers.size()},
          {"peers", peers},
          {"transport", cluster.transport},
          {"why_nccl", cluster.why_nccl},
          {"why_no_nccl", cluster.why_no_nccl},
          {"traffic",
           {{"hops", traffic.hops},
            {"rows", traffic.rows},
            {"remote_rows", traffic.remote_rows},
            {"remote_share", share_of(traffic.remote_rows, traffic.rows)},
            {"remote_edges", traffic.remote_edges},
            {"rounds", traffic.rounds},
            {"exchanges", traffic.exchanges},
            {"count_bytes", traffic.count_bytes},
            {"nccl_bytes", traffic.nccl_bytes},
            {"zeromq_bytes", traffic.zeromq_bytes},
            {"remote_attribute_bytes", traffic.remote_attribute_bytes}}}};
}

Json name_or_null(const std::string& name) { return name.empty() ? Json() : Json(name); }

Json use_json(MemoryUse use) { return {{"used", use.used}, {"limit", use.limit}}; }

}  // namespace

std::vector<std::pair<std::string, AttributeInfo>> attributes_of(const GraphInfo& graph) {
  std::vector<std::pair<std::string, AttributeInfo>> all;
  const auto add = [&](const auto& owners) {
    for (const auto& owner : owners) {
      for (const AttributeInfo& each : owner.attrs)
        all.emplace_back(owner.name.empty() ? each.name : owner.name + "." + each.name, each);
    }
  };
  add(graph.node_types);
  add(graph.relations);
  return all;
}

std::optional<double> gpu_hit_rate(const Tiers& tiers) {
  if (tiers.reads == 0) return std::nullopt;
  return share_of(tiers.gpu_hits, tiers.reads);
}

std::optional<double> host_hit_rate(const Tiers& tiers) {
  if (tiers.host_rows + tiers.disk_rows == 0) return std::nullopt;
  return share_of(tiers.host_rows, tiers.host_rows + tiers.disk_rows);
}

std::string version_text(const GraphInfo& graph) { return fmt::format("{:016x}", graph.version); }

std::uint64_t cut_edges(const GraphInfo& graph) {
  std::uint64_t edges = 0;
  for (const Part& part : graph.parts) edges += part.cut_edges;
  return edges;
}

std::size_t peers_up(const ClusterStatus& cluster) {
  return std::ranges::count_if(cluster.peers, &PeerStatus::up);
}

double balance_of(const GraphInfo& graph, std::int64_t Part::* count) {
  std::int64_t total = 0;
  std::int64_t largest = 0;
  for (const Part& part : graph.parts) {
    total += part.*count;
    largest = std::max(largest, part.*count);
  }
  return total == 0 ? 1 : share_of(largest * graph.parts.size(), total);
}

Json to_json(const GraphInfo& info) {
  Json placements = Json::array();
  for (const Placement& each : info.placements) {
    placements.push_back({{"device", each.device},
                          {"gpu_bytes", each.gpu_bytes},
                          {"pinned_bytes", each.pinned_bytes}});
  }
  return {{"name", info.name},
          {"version", version_text(info)},
          {"num_nodes", info.num_nodes},
          {"unused_ids", info.unused_ids},
          {"num_edges", info.num_edges},
          {"max_in_degree", info.max_in_degree},
          {"ids", info.mapped_ids ? "mapped" : "kept"},
          {"node_attrs", attributes_json(info.node_attrs)},
          {"edge_attrs", attributes_json(info.edge_attrs)},
          {"splits", info.splits},
          {"weight_attr", name_or_null(info.weight_attr)},
          {"time_attr", name_or_null(info.time_attr)},
          {"times_are_dates", info.times_are_dates},
          {"node_types", types_json(info)},
          {"relations", relations_json(info)},
          {"loaded_by", info.loaded_by},
          {"undirected", info.undirected},
          {"coalesce", info.coalesce},
          {"updates", info.updates},
          {"host_bytes", info.host_bytes},
          {"overlay_bytes", info.overlay_bytes},
          {"placements", placements},
          {"partition", partition_json(info)}};
}

Json to_json(const Status& status) {
  std::vector<std::string> devices;
  Json engines = Json::array();
  for (const EngineStatus& engine : status.engines) {
    if (devices.empty() || !engine.uuid.empty()) devices.push_back(engine.device);
    engines.push_back({{"device", engine.device},
                       {"model", engine.model},
                       {"uuid", engine.uuid},
                       {"graph_bytes", use_json(engine.graphs)},
                       {"result_bytes", use_json(engine.results)},
                       {"bursts", engine.bursts},
                       {"batches", engine.batches}});
  }
  Json json{{"version", status.version},
            {"pid", status.pid},
            {"uptime_seconds", status.uptime_seconds},
            {"device", fmt::format("{}", fmt::join(devices, ","))},
            {"why_no_gpu", status.why_no_gpu},
            {"clients", status.clients},
            {"graphs", status.graphs},
            {"graphs_built", status.graphs_built},
            {"updates", status.updates},
            {"compactions", status.compactions},
            {"host_graph_bytes", use_json(status.host_graphs)},
            {"host_result_bytes", use_json(status.host_results)},
            {"engines", engines},
            {"sampled_edges", status.sampled_edges},
            {"failed_requests", status.failed_requests},
            {"state_dir", status.state_dir},
            {"disk_bytes", use_json(status.disk)},
            {"unserved", Json::object()},
            {"unstored", Json::object()}};
  for (const UnservedGraph& graph : status.unserved) json["unserved"][graph.name] = graph.why;
  for (const UnservedGraph& graph : status.unstored) json["unstored"][graph.name] = graph.why;
  if (status.cluster) json.update(cluster_json(*status.cluster));
  return json;
}

}  // namespace hopd::report
