#include <fmt/format.h>

#include <algorithm>

#include "libclient/protocol/text.h"
#include "tools/hopctl/commands.h"
#include "tools/hopctl/terminal.h"

namespace hopd::hopctl {
namespace {

using protocol::byte_size;

std::size_t peers_up(const ClusterStatus& cluster) {
  return std::ranges::count_if(cluster.peers, &PeerStatus::up);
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
            {"zeromq_bytes", traffic.zeromq_bytes}}}};
}

std::string cluster_text(const ClusterStatus& cluster) {
  const Traffic& traffic = cluster.traffic;
  Table summary("ll");
  summary.add({"cluster", fmt::format("rank {}; {} of {} up", cluster.rank, peers_up(cluster),
                                      cluster.peers.size())});
  summary.add({"transport", cluster.why_no_nccl.empty()
                                ? cluster.transport
                                : fmt::format("{} ({})", cluster.transport, cluster.why_no_nccl)});
  summary.add({"own jobs", fmt::format("{} hops, {} rows, {:.1f}% of them remote",
                                       with_commas(traffic.hops), with_commas(traffic.rows),
                                       100 * share_of(traffic.remote_rows, traffic.rows))});
  summary.add({"rounds", fmt::format("{}, with {} exchanges", with_commas(traffic.rounds),
                                     with_commas(traffic.exchanges))});
  summary.add({"sent", fmt::format("{} over NCCL, {} over ZeroMQ, {} of counts",
                                   byte_size(traffic.nccl_bytes), byte_size(traffic.zeromq_bytes),
                                   byte_size(traffic.count_bytes))});
  Table peers("rll");
  peers.add({"RANK", "ADDRESS", "STATE"});
  for (int rank = 0; rank < std::ssize(cluster.peers); ++rank) {
    const PeerStatus& peer = cluster.peers[rank];
    const std::string state = peer.up ? "up" : "down: " + peer.trouble;
    peers.add({std::to_string(rank), peer.address, rank == cluster.rank ? "this daemon" : state});
  }
  return "\n" + summary.text() + "\n" + peers.text();
}

Json use_json(MemoryUse use) { return {{"used", use.used}, {"limit", use.limit}}; }

std::string use_text(MemoryUse use) { return byte_size(use.used) + " of " + byte_size(use.limit); }

Json status_json(const Status& status) {
  std::vector<std::string> devices;
  Json engines = Json::array();
  for (const EngineStatus& engine : status.engines) {
    devices.push_back(engine.device);
    engines.push_back({{"device", engine.device},
                       {"model", engine.model},
                       {"uuid", engine.uuid},
                       {"graph_bytes", use_json(engine.graphs)},
                       {"result_bytes", use_json(engine.results)},
                       {"bursts", engine.bursts},
                       {"batches", engine.batches}});
  }
  return {{"version", status.version},
          {"pid", status.pid},
          {"uptime_seconds", status.uptime_seconds},
          {"device", fmt::format("{}", fmt::join(devices, ","))},
          {"clients", status.clients},
          {"graphs", status.graphs},
          {"graphs_built", status.graphs_built},
          {"host_graph_bytes", use_json(status.host_graphs)},
          {"host_result_bytes", use_json(status.host_results)},
          {"engines", engines}};
}

std::string status_text(const Status& status) {
  const auto seconds = static_cast<std::uint64_t>(status.uptime_seconds);
  Table summary("ll");
  summary.add({"daemon", fmt::format("hopd {}, process {}, up {}:{:02}:{:02}", status.version,
                                     status.pid, seconds / 3600, seconds / 60 % 60, seconds % 60)});
  summary.add({"graphs", with_commas(status.graphs)});
  summary.add({"clients", with_commas(status.clients) + ", counting this one"});

  Table engines("llrr");
  Table memory("lrr");
  engines.add({"ENGINE", "MODEL", "BATCHES", "BURSTS"});
  memory.add({"MEMORY", "GRAPHS", "RESULTS"});
  memory.add({"host", use_text(status.host_graphs), use_text(status.host_results)});
  for (const EngineStatus& engine : status.engines) {
    engines.add(
        {engine.device, engine.model, with_commas(engine.batches), with_commas(engine.bursts)});
    if (!engine.uuid.empty()) {
      memory.add({engine.device, use_text(engine.graphs), use_text(engine.results)});
    }
  }
  return summary.text() + "\n" + engines.text() + "\n" + memory.text();
}

}  // namespace

Report status(const Client& client) {
  const Status now = client.status();
  return {[=] {
            Json json = status_json(now);
            if (now.cluster) json.update(cluster_json(*now.cluster));
            return json;
          },
          [=] { return status_text(now) + (now.cluster ? cluster_text(*now.cluster) : ""); }};
}

}  // namespace hopd::hopctl
