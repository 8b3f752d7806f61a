#pragma once

#include "daemon/cluster/commit/manifest_applier.h"
#include "daemon/cluster/refill/peer_graph.h"

namespace hopd::daemon {

// Gets back the graphs that this rank has lost, from the other ranks that hold them. It works on a
// thread of its own, one graph at a time, and tries until it succeeds.
class Refiller {
 public:
  Refiller(const ClusterConfig& config, Catalog& catalog, shm::Budget& budget, PeerCalls& calls,
           ManifestApplier& applier)
      : config_(config), catalog_(catalog), budget_(budget), calls_(calls), applier_(applier) {}

  void on_tick();

 private:
  struct Trouble {
    std::string why;
    Clock::duration pause{};
    Clock::time_point next_try;
  };

  void refill_next();
  TimelinePtr refill(const peers::ListingT& listing);
  std::shared_ptr<const PeerGraph> first_to_answer(RankSet ranks, const peers::ListingT& listing);

  const ClusterConfig& config_;
  Catalog& catalog_;
  shm::Budget& budget_;
  PeerCalls& calls_;
  ManifestApplier& applier_;
  // Shared with the applier's thread, which may outlive this object.
  std::shared_ptr<std::atomic<bool>> is_busy_ = std::make_shared<std::atomic<bool>>();
  std::map<std::string, Trouble> troubles_;  // By name.
  Environment::Post post_ = calls_.environment().start_worker("hopd-refiller");
};

}  // namespace hopd::daemon
