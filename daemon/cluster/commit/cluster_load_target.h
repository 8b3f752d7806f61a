#pragma once

#include "daemon/cluster/commit/manifest_applier.h"
#include "daemon/cluster/commit/peer_calls.h"
#include "daemon/load/load_target.h"

namespace hopd::daemon {

// Loads and drops on all ranks or none. Every rank stages its image on disk; then rank 0 commits a
// manifest, which the others obey, now or when they return.
class ClusterDepot final : public Depot {
 public:
  ClusterDepot(const ClusterConfig& config, const Catalog& catalog, shm::Budget& budget,
               Membership& membership, Calls& calls, Keeper& keeper)
      : config_(config),
        catalog_(catalog),
        budget_(budget),
        membership_(membership),
        calls_(calls),
        keeper_(keeper) {}

  std::uint32_t ranks() const override { return config_.ranks(); }
  Start begin(const LoadPlan& plan) override;
  void drop(const std::string& name) override;

 private:
  class Spread;

  template <class Table>
  std::vector<peers::ReplyT> ask_everyone(const Table& request);
  template <class Table>
  void decide(Table request);

  const ClusterConfig& config_;
  const Catalog& catalog_;
  shm::Budget& budget_;
  Membership& membership_;
  Calls& calls_;
  Keeper& keeper_;
};

}  // namespace hopd::daemon
