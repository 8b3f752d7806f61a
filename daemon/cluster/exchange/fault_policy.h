#pragma once

#include "daemon/cluster/membership/membership.h"
#include "kernels/plan/job.h"

namespace hopd::daemon {

// Throws BurstInterrupted if verdict(job) gives an error for any job. The others then run again.
void fail_where(std::size_t jobs, const std::function<std::optional<Error>(std::size_t)>& verdict);

// Decides whether a job waits, starts again or fails when ranks come and go. It says so by throwing
// BurstInterrupted. One thread uses it.
class FaultPolicy {
 public:
  using Jobs = std::span<const kernels::Job* const>;

  // What one job needs for the coming round.
  struct Needs {
    RankSet ranks = 0;
    bool asks_again = false;  // Whether it may take another round after this one.
  };

  FaultPolicy(const ClusterConfig& config, Membership& membership)
      : config_(config), membership_(membership) {}

  void on_new_burst() { stalled_on_.reset(); }

  // A burst that asked a peer has finished. `step_began` is when its last round did.
  void on_success(Clock::time_point step_began);

  // Returns if the round can run. `joined` are the ranks that it can ask.
  void require_reachable(Jobs jobs, std::span<const Needs> needs, RankSet joined,
                         const Membership::View& routed_by);

  [[noreturn]] void interrupt(Jobs jobs, const GroupEnded& why, Clock::time_point step_began);
  bool holds_jobs_back() const;

 private:
  Error unreachable(Rank rank) const;

  const ClusterConfig& config_;
  Membership& membership_;

  // Set if the last burst needed a rank that was still joining. Jobs wait for another View.
  std::optional<Membership::View> stalled_on_;
  Clock::time_point stalled_until_;
  Clock::time_point last_interrupted_;

  // A success resets these three.
  int interruptions_ = 0;
  std::optional<std::string> gave_up_;  // Why a burst was given up. Jobs queued then fail too.
  Clock::time_point troubled_since_ = Clock::time_point::max();
};

}  // namespace hopd::daemon
