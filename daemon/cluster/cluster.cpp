#include "daemon/cluster/cluster.h"

#include <spdlog/spdlog.h>

#include "daemon/cluster/exchange/exchange.h"
#include "daemon/cluster/transport/network.h"

namespace hopd::daemon {
namespace {

// Loads NCCL and returns "", or returns why this rank cannot use it.
std::string find_nccl(const ClusterConfig& config, const Hardware& hardware) {
  if (config.transport == "zeromq") return "cluster.transport is 'zeromq'";
  if (config.transport == "auto" && !is_all_on_loopback(config)) {
    return "NCCL is not encrypted, so between machines it needs cluster.transport = 'nccl', which "
           "declares the network trusted";
  }
  std::string why = "this daemon has no GPU";
  if (!hardware.devices.front()->description().uuid.empty()) {
    try {
      load_nccl();
      return "";
    } catch (const std::runtime_error& error) {
      why = error.what();
      if (config.transport != "nccl") spdlog::warn("hops will go over ZeroMQ: {}", why);
    }
  }
  if (config.transport != "nccl") return why;
  throw Error(ErrorCode::device_unavailable,
              fmt::format("cluster.transport is 'nccl', but {}. Or else set it to 'auto'.", why));
}

}  // namespace

Cluster::Cluster(const ClusterConfig& config, const std::filesystem::path& state_dir,
                 Hardware& hardware, Catalog& catalog)
    : config_(config),
      hardware_(hardware),
      catalog_(catalog),
      why_no_nccl_(find_nccl(config, hardware)),
      transport_(config),
      membership_(
          config,
          [this](Rank rank, PeerMessage message) { transport_.send(rank, std::move(message)); },
          why_no_nccl_.empty() ? make_nccl_id : nullptr),
      calls_(config.rank, transport_, membership_),
      parts_(config, transport_, catalog),
      applier_(config, state_dir, catalog, hardware.host_graphs, transport_, membership_, parts_),
      target_(config, catalog, hardware.host_graphs, membership_, calls_, applier_) {
  spdlog::info("this is {} of {}", membership_.name_of(config.rank), config.ranks());
  if (public_key_of(config.secret_key) != config.public_keys[config.rank]) {
    spdlog::error(
        "cluster.secret_key is not rank {}'s, so the peers will refuse this daemon. Use that "
        "rank's own file.",
        config.rank);
  }
  transport_.start(*this);
}

void Cluster::stop() {
  transport_.stop();
  membership_.stop();
  for (Rank rank = 0; rank < config_.ranks(); ++rank) {
    calls_.on_lost(rank, "this daemon is stopping");
  }
}

std::shared_ptr<ClusterSampler> Cluster::make_sampler() {
  return std::make_shared<ClusterSampler>(config_, transport_, membership_, catalog_, parts_,
                                          traffic_, hardware_.devices.front()->make_router());
}

void Cluster::on_connected(Rank rank) {
  calls_.on_connected(rank);
  membership_.on_connected(rank);
  applier_.on_connected(rank);
}

void Cluster::on_lost(Rank rank, const std::string& why) {
  membership_.on_lost(rank, why);
  calls_.on_lost(rank, why);
  parts_.on_lost(rank);
  applier_.on_lost();
}

void Cluster::on_message(Rank rank, PeerMessage message) {
  switch (message.body.type) {
    case peers::Body::Heartbeat:
    case peers::Body::Form:
    case peers::Body::Counts:
    case peers::Body::Grant:
    case peers::Body::Data:
      return membership_.on_message(rank, std::move(message));
    case peers::Body::Reply:
      return calls_.on_reply(rank, std::move(message));
    case peers::Body::PartReport:
      return parts_.on_report(rank, *message.body.AsPartReport());
    default:
      return applier_.on_message(rank, std::move(message));
  }
}

void Cluster::on_tick() {
  membership_.on_tick();
  applier_.on_tick();
  close_stray_nccl_sockets();
}

wire::ClusterStatusT Cluster::status() const {
  const Membership::View view = membership_.view();
  wire::ClusterStatusT status;
  status.rank = config_.rank;
  status.why_no_nccl = why_no_nccl_.empty() ? membership_.nccl_trouble() : why_no_nccl_;
  const bool nccl = view.group ? view.group->uses_nccl() : status.why_no_nccl.empty();
  status.transport = nccl ? "nccl" : "zeromq";
  if (!nccl && status.why_no_nccl.empty()) status.why_no_nccl = "another rank cannot use it";
  if (nccl) {
    status.why_nccl = config_.transport == "nccl" ? "cluster.transport declares the network trusted"
                                                  : "all ranks are on loopback";
  }
  status.nccl_is_wanted =
      config_.transport == "nccl" || (config_.transport == "auto" && is_all_on_loopback(config_));
  for (Rank rank = 0; rank < config_.ranks(); ++rank) {
    wire::PeerT& peer = *status.peers.emplace_back(std::make_unique<wire::PeerT>());
    peer.address = config_.hosts[rank].text();
    peer.up = has(view.up, rank);
    if (!peer.up) peer.trouble = membership_.trouble_with(rank);
  }
  status.hops = traffic_.hops;
  status.rows = traffic_.rows;
  status.remote_rows = traffic_.remote_rows;
  status.remote_edges = traffic_.remote_edges;
  status.rounds = traffic_.rounds;
  status.exchanges = traffic_.exchanges;
  status.count_bytes = traffic_.count_bytes;
  status.nccl_bytes = traffic_.nccl_bytes;
  status.zeromq_bytes = traffic_.zeromq_bytes;
  status.remote_attribute_bytes = traffic_.remote_attribute_bytes;
  return status;
}

}  // namespace hopd::daemon
