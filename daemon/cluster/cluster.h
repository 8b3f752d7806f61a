#pragma once

#include "daemon/cluster/commit/cluster_load_target.h"
#include "daemon/cluster/exchange/cluster_sampler.h"
#include "libclient/protocol/message.h"

namespace hopd::daemon {

// This daemon as a rank of a cluster. It owns the components, and routes peers' messages to them.
class Cluster final : private PeerTransport::Observer {
 public:
  // The catalog must already have restored its stored graphs. Throws hopd::Error.
  Cluster(const ClusterConfig& config, const std::filesystem::path& state_dir, Hardware& hardware,
          Catalog& catalog);
  ~Cluster() override { stop(); }

  // Ends every wait for a peer, now and later. Call it before joining a thread that may be in one.
  void stop();

  LoadTarget& target() { return target_; }

  // Makes the sampler of the one engine that runs partitioned jobs, on the first device.
  std::shared_ptr<ClusterSampler> make_sampler();

  const PartRegistry& parts() const { return parts_; }
  wire::ClusterStatusT status() const;

 private:
  void on_connected(Rank rank) override;
  void on_lost(Rank rank, const std::string& why) override;
  void on_message(Rank rank, PeerMessage message) override;
  void on_tick() override;

  const ClusterConfig& config_;
  Hardware& hardware_;
  Catalog& catalog_;
  std::string why_no_nccl_;
  Traffic traffic_;
  PeerTransport transport_;
  Membership membership_;
  PeerCalls calls_;
  PartRegistry parts_;
  ManifestApplier applier_;
  ClusterLoadTarget target_;
};

}  // namespace hopd::daemon
