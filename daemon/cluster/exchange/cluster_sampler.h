#pragma once

#include <functional>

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
  void expand(std::size_t hop) override;
  void merge(std::size_t hop) override { router_->sampler().merge(hop); }
  std::vector<kernels::Outcome> emit(std::span<const kernels::Result> results) override;
  void trim() override;

  void watch(std::function<void()> wake) override { membership_.watch(std::move(wake)); }
  bool take_turn() override { return rounds_.poll(); }
  bool holds_jobs_back() const override;

 private:
  using Verdict = std::function<std::optional<Error>(std::size_t job)>;

  // The requests to each rank. `places` gives each request's index among the router's buffers.
  struct PlannedRequests {
    explicit PlannedRequests(Rank ranks, std::size_t jobs)
        : requests(ranks), places(ranks), needed(jobs) {}

    std::vector<RoundRequests> requests;
    std::vector<std::vector<std::size_t>> places;
    std::vector<RankSet> needed;  // The ranks that each job needs.
  };

  void start(std::span<const kernels::Job* const> jobs);
  std::vector<Picks> draw(std::span<const kernels::Job* const> jobs);
  void wait_for_answers();
  void require_reachable(const std::vector<RankSet>& needed);
  Error unreachable(Rank rank) const;
  Error unanswered(const kernels::Job& job, Rank rank) const;
  void fail_where(const Verdict& verdict) const;
  [[noreturn]] void interrupt(const GroupEnded& why);

  const ClusterConfig& config_;
  Membership& membership_;
  const PartRegistry& parts_;
  Traffic& traffic_;
  std::unique_ptr<kernels::Router> router_;
  Rounds rounds_;
  std::vector<const kernels::Job*> jobs_;
  std::vector<Walked> walked_;              // One for each job, if the burst has a walk.
  std::shared_ptr<std::byte> walk_memory_;  // Device memory for the results of walk rounds.
  std::size_t walk_memory_bytes_ = 0;
  Clock::time_point step_began_;
  bool asked_peers_ = false;

  // Set if the last burst needed a rank that was still joining. Jobs wait for another View.
  std::optional<Membership::View> stalled_on_;
  Clock::time_point stalled_until_;

  // These three are reset when a burst that asked a peer finishes.
  int interruptions_ = 0;
  std::optional<std::string> gave_up_;  // Why a burst was given up. Jobs queued then fail too.
  Clock::time_point troubled_since_ = Clock::time_point::max();
};

}  // namespace hopd::daemon
