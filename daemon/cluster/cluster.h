#pragma once

#include "daemon/cluster/control_plane.h"
#include "daemon/cluster/exchange/cluster_sampler.h"
#include "daemon/engine/engine_thread.h"
#include "libclient/protocol/message.h"

namespace hopd::daemon {

// This daemon as a rank of a cluster. It runs a ControlPlane over real sockets.
class Cluster final : private Environment::Observer {
 public:
  // The catalog must already have restored its stored graphs. Throws hopd::Error.
  Cluster(const ClusterConfig& config, const std::filesystem::path& state_dir, Hardware& hardware,
          Catalog& catalog, Updater& updater);
  ~Cluster() override { stop(); }

  // Ends every wait for a peer, now and later. Call it before joining a thread that may be in one.
  void stop();

  ControlPlane& control() { return control_; }

  // Makes the one engine that runs partitioned jobs, on the first device.
  std::unique_ptr<EngineThread> make_engine(EngineThread::OnCompletions on_completions);

  const PartRegistry& parts() const { return control_.parts(); }
  wire::ClusterStatusT status() const;

 private:
  void on_connected(Rank rank) override { control_.on_connected(rank); }
  void on_lost(Rank rank, const std::string& why) override { control_.on_lost(rank, why); }
  void on_message(Rank rank, PeerMessage message) override {
    control_.on_message(rank, std::move(message));
  }
  void on_tick() override;

  const ClusterConfig& config_;
  Hardware& hardware_;
  Catalog& catalog_;
  std::string why_no_nccl_;
  Traffic traffic_;
  PeerTransport transport_;
  ControlPlane control_;
};

}  // namespace hopd::daemon
