#pragma once

#include <deque>
#include <functional>

#include "daemon/cluster/exchange/failover.h"
#include "daemon/cluster/exchange/fault_policy.h"
#include "daemon/cluster/exchange/remote_caches.h"
#include "daemon/cluster/exchange/rounds.h"
#include "daemon/cluster/exchange/walks_in_rounds.h"
#include "daemon/cluster/membership/part_registry.h"
#include "daemon/engine/engine_hook.h"

namespace hopd::daemon {

// The sampler for partitioned graphs. `expand` routes targets to their ranks, runs a round, and
// stitches the answers in. Steps throw BurstInterrupted if a peer fails a job or the ranks regroup.
class ClusterSampler final : public kernels::Sampler, public EngineHook {
 public:
  ClusterSampler(const ClusterConfig& config, PeerTransport& transport, Membership& membership,
                 const Catalog& catalog, const PartRegistry& parts, Traffic& traffic,
                 std::unique_ptr<kernels::Router> router);

  void begin(std::span<const kernels::Job* const> jobs) override;
  void walk() override;
  void gather() override;
  void expand(std::size_t hop) override { exchange_hop(hop, Hop::of_a_sample); }
  void merge(std::size_t hop) override { router_->sampler().merge(hop); }
  std::vector<kernels::Outcome> emit(std::span<const kernels::Result> results) override;
  void trim() override;

  void watch(std::function<void()> wake) override { membership_.watch(std::move(wake)); }
  bool take_turn() override;
  bool holds_jobs_back() const override { return faults_.holds_jobs_back(); }

 private:
  enum class Hop : std::uint8_t { of_a_sample, of_a_walk };

  // The requests to each rank. `places` gives each request's index among the router's buffers.
  struct PlannedRequests {
    explicit PlannedRequests(Rank ranks, std::size_t jobs)
        : requests(ranks), places(ranks), needs(jobs) {}

    std::vector<RoundRequests> requests;
    std::vector<std::vector<std::size_t>> places;
    std::vector<FaultPolicy::Needs> needs;  // By job.
  };

  void start(std::span<const kernels::Job* const> jobs);
  Holders holders_of(std::uint64_t version) const;
  std::vector<Picks> draw(std::span<const kernels::Job* const> jobs);
  void exchange_hop(std::size_t hop, Hop kind);
  void wait_for_answers();
  Error unanswered(const kernels::Job& job, Rank rank) const;

  const ClusterConfig& config_;
  Membership& membership_;
  const PartRegistry& parts_;
  Traffic& traffic_;
  std::unique_ptr<kernels::Router> router_;
  Rounds rounds_;
  RemoteCaches caches_;
  FaultPolicy faults_;
  std::vector<const kernels::Job*> jobs_;
  Membership::View routed_by_;        // The view at the start of the burst.
  std::deque<ReroutedJob> rerouted_;  // These stand in for some of `jobs_`.
  std::vector<kernels::PoolPlan> pools_;
  bool has_rows_to_keep_ = false;
  std::vector<Walked> walked_;              // One for each job, if the burst has a walk.
  std::shared_ptr<std::byte> walk_memory_;  // Device memory for the results of walk rounds.
  std::size_t walk_memory_bytes_ = 0;
  Clock::time_point step_began_;
  bool asked_peers_ = false;
};

}  // namespace hopd::daemon
