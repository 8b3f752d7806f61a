#pragma once

#include "daemon/cluster/exchange/fault_policy.h"
#include "daemon/cluster/exchange/remote_caches.h"
#include "daemon/cluster/exchange/rounds.h"
#include "daemon/engine/engine_hook.h"

namespace hopd::daemon {

// What the samplers of the engine for partitioned graphs share. As that engine's hook, it answers
// the peers' rounds while no burst of this rank's is in one.
class SharedRounds final : public EngineHook {
 public:
  // `router` may be one of the samplers', since answering leaves its burst alone.
  SharedRounds(const ClusterConfig& config, PeerTransport& transport, Membership& membership,
               const Catalog& catalog, Traffic& traffic, std::shared_ptr<kernels::Router> router)
      : membership_(membership),
        router_(std::move(router)),
        rounds_(config, transport, membership, catalog, traffic),
        caches_(config.row_cache_bytes),
        faults_(config, membership) {}

  Rounds& rounds() { return rounds_; }
  RemoteCaches& caches() { return caches_; }
  FaultPolicy& faults() { return faults_; }

  void watch(std::function<void()> wake) override { membership_.watch(std::move(wake)); }
  bool holds_jobs_back() const override { return faults_.holds_jobs_back(); }

  bool take_turn() override {
    const bool wants_more = rounds_.poll(*router_);
    if (rounds_.was_short_of_memory()) caches_.give_way();
    return wants_more;
  }

 private:
  Membership& membership_;
  std::shared_ptr<kernels::Router> router_;
  Rounds rounds_;
  RemoteCaches caches_;
  FaultPolicy faults_;
};

}  // namespace hopd::daemon
