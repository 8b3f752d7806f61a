#pragma once

#include "daemon/cluster/commit/cluster_load_target.h"
#include "daemon/cluster/exchange/cluster_sampler.h"
#include "libclient/protocol/message.h"

namespace hopd::daemon {

// This daemon as a rank of a cluster. It wires the parts together, and sorts the peers' letters.
class Cluster final : private Links::Listener {
 public:
  // Once the catalog has its stored graphs. Throws hopd::Error.
  Cluster(const ClusterConfig& config, const std::filesystem::path& state_dir, Hardware& hardware,
          Catalog& catalog);
  ~Cluster() override { stop(); }

  // Ends every wait for a peer, now and later. Call it before joining a thread that may be in one.
  void stop();

  Depot& depot() { return depot_; }

  // For the one engine that runs partitioned jobs, on the first device.
  std::shared_ptr<ClusterSampler> make_sampler();

  const Holdings& holdings() const { return holdings_; }
  wire::ClusterStatusT status() const;

 private:
  void on_linked(Rank rank) override;
  void on_lost(Rank rank, const std::string& why) override;
  void on_letter(Rank rank, Letter letter) override;
  void on_tick() override;

  const ClusterConfig& config_;
  Hardware& hardware_;
  Catalog& catalog_;
  std::string why_no_nccl_;
  Traffic traffic_;
  Links links_;
  Membership membership_;
  Calls calls_;
  Holdings holdings_;
  Keeper keeper_;
  ClusterDepot depot_;
};

}  // namespace hopd::daemon
