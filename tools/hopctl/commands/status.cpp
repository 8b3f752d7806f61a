#include <fmt/format.h>

#include "libclient/protocol/text.h"
#include "tools/hopctl/commands/commands.h"
#include "tools/hopctl/commands/terminal.h"

namespace hopd::hopctl {
namespace {

using protocol::byte_size;
using report::peers_up;
using report::share_of;

std::string cluster_text(const ClusterStatus& cluster) {
  const Traffic& traffic = cluster.traffic;
  Table summary("ll");
  summary.add({"cluster", fmt::format("rank {}; {} of {} up", cluster.rank, peers_up(cluster),
                                      cluster.peers.size())});
  summary.add({"transport", transport_text(cluster)});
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

std::string status_text(const Status& status) {
  const auto seconds = static_cast<std::uint64_t>(status.uptime_seconds);
  Table summary("ll");
  summary.add({"daemon", fmt::format("hopd {}, process {}, up {}:{:02}:{:02}", status.version,
                                     status.pid, seconds / 3600, seconds / 60 % 60, seconds % 60)});
  summary.add({"graphs", with_commas(status.graphs)});
  for (const UnservedGraph& each : status.unserved)
    summary.add({"not served", each.name + ": " + each.why});
  for (const UnservedGraph& each : status.unstored)
    summary.add({"not stored", each.name + ": " + each.why});
  summary.add({"clients", with_commas(status.clients) + ", counting this one"});

  Table engines("llrr");
  engines.add({"ENGINE", "MODEL", "BATCHES", "BURSTS"});
  for (const EngineStatus& engine : status.engines) {
    engines.add(
        {engine.device, engine.model, with_commas(engine.batches), with_commas(engine.bursts)});
  }
  return summary.text() + "\n" + engines.text() + "\n" + memory_text(status);
}

}  // namespace

std::string transport_text(const ClusterStatus& cluster) {
  return cluster.transport == "nccl" ? fmt::format("nccl, not encrypted ({})", cluster.why_nccl)
                                     : fmt::format("zeromq, encrypted ({})", cluster.why_no_nccl);
}

Report status(const Client& client) {
  const Status now = client.status();
  return {[=] { return report::to_json(now); },
          [=] { return status_text(now) + (now.cluster ? cluster_text(*now.cluster) : ""); }};
}

}  // namespace hopd::hopctl
