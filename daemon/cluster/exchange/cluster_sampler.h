#pragma once

#include <deque>
#include <functional>

#include "daemon/cluster/exchange/failover.h"
#include "daemon/cluster/exchange/shared_rounds.h"
#include "daemon/cluster/exchange/walks_in_rounds.h"
#include "daemon/cluster/membership/part_registry.h"
#include "shm/host_memory.h"

namespace hopd::daemon {

// The sampler for partitioned graphs. `expand` routes targets to their ranks, runs a round, and
// stitches the answers in. Steps throw BurstInterrupted if a peer fails a job or the ranks regroup.
// An engine has two of them, so that one burst's rows cross while the other is sampled or written.
class ClusterSampler final : public kernels::Sampler {
 public:
  ClusterSampler(const ClusterConfig& config, Membership& membership, const PartRegistry& parts,
                 Traffic& traffic, std::shared_ptr<SharedRounds> shared,
                 std::shared_ptr<kernels::Router> router);

  void begin(std::span<const kernels::Job* const> jobs) override;
  void walk() override;
  void gather() override;
  void expand(std::size_t hop) override { exchange_hop(hop, Hop::of_a_sample); }
  void merge(std::size_t hop) override { router_->sampler().merge(hop); }
  std::vector<kernels::Outcome> emit(std::span<const kernels::Result> results) override;
  void emit_ahead(std::span<const kernels::Result> results) override;
  bool is_busy() override;
  void end() override;
  void trim() override;
  void give_way() override;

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
  void settle_answers();
  Error unanswered(const kernels::Job& job, Rank rank) const;

  const ClusterConfig& config_;
  Membership& membership_;
  const PartRegistry& parts_;
  Traffic& traffic_;
  std::shared_ptr<SharedRounds> shared_;
  std::shared_ptr<kernels::Router> router_;
  GrowingBuffer own_buffer_;  // For this burst's questions and their answers.
  Rounds::Answers answers_;   // Of this burst's last round.
  std::optional<shm::HostMemoryClaim> room_for_messages_;
  RemoteCaches::Memory cache_memory_;
  std::vector<const kernels::Job*> jobs_;
  Membership::View routed_by_;        // The view at the start of the burst.
  std::deque<ReroutedJob> rerouted_;  // These stand in for some of `jobs_`.
  std::vector<kernels::PoolPlan> pools_;
  std::vector<Walked> walked_;  // One for each job, if the burst has a walk.
  GrowingBuffer walk_results_;
  Clock::time_point step_began_;
  bool asked_peers_ = false;
  bool is_settled_ = false;
};

}  // namespace hopd::daemon
