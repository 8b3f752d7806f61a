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
                 Hardware& hardware, Catalog& catalog, Updater& updater)
    : config_(config),
      hardware_(hardware),
      catalog_(catalog),
      why_no_nccl_(find_nccl(config, hardware)),
      transport_(config),
      control_(config, state_dir, transport_, catalog, updater, hardware.host_graphs,
               why_no_nccl_.empty() ? make_nccl_id : nullptr) {
  spdlog::info("this is {} of {}", control_.membership().name_of(config.rank), config.ranks());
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
  control_.stop();
}

std::unique_ptr<EngineThread> Cluster::make_engine(EngineThread::OnCompletions on_completions) {
  Device& device = *hardware_.devices.front();
  std::array<std::shared_ptr<kernels::Router>, kernels::RemoteCache::kBurstsAtOnce> routers;
  for (auto& router : routers) router = device.make_router();
  const auto shared = std::make_shared<SharedRounds>(config_, transport_, control_.membership(),
                                                     catalog_, traffic_, routers.front());
  Samplers samplers;
  for (const auto& router : routers) {
    samplers.push_back(std::make_shared<ClusterSampler>(config_, control_.membership(), parts(),
                                                        traffic_, shared, router));
  }
  return std::make_unique<EngineThread>(device, samplers, std::move(on_completions), shared);
}

void Cluster::on_tick() {
  control_.on_tick();
  close_stray_nccl_sockets();
}

wire::ClusterStatusT Cluster::status() const {
  const Membership& membership = control_.membership();
  const Membership::View view = membership.view();
  wire::ClusterStatusT status;
  status.rank = config_.rank;
  status.why_no_nccl = why_no_nccl_.empty() ? membership.nccl_trouble() : why_no_nccl_;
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
    if (!peer.up) peer.trouble = membership.trouble_with(rank);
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
