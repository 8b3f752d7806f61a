#pragma once

#include "daemon/cluster/commit/manifest_applier.h"
#include "daemon/cluster/commit/peer_calls.h"
#include "daemon/load/load_target.h"

namespace hopd::daemon {

// Loads and drops on all ranks or none. Every rank stages its arrays on disk; then rank 0 commits a
// manifest, which the others apply, now or when they return.
class ClusterLoadTarget final : public LoadTarget {
 public:
  ClusterLoadTarget(const ClusterConfig& config, const Catalog& catalog, shm::Budget& budget,
                    Membership& membership, PeerCalls& calls, ManifestApplier& applier)
      : config_(config),
        catalog_(catalog),
        budget_(budget),
        membership_(membership),
        calls_(calls),
        applier_(applier) {}

  std::uint32_t ranks() const override { return config_.ranks(); }
  Start begin(const LoadPlan& plan) override;
  void drop(const std::string& name) override;

 private:
  class Transaction;

  const ClusterConfig& config_;
  const Catalog& catalog_;
  shm::Budget& budget_;
  Membership& membership_;
  PeerCalls& calls_;
  ManifestApplier& applier_;
};

}  // namespace hopd::daemon
