#include "daemon/cluster/exchange/fault_policy.h"

#include <fmt/format.h>

#include <algorithm>

#include "daemon/engine/engine.h"

namespace hopd::daemon {
namespace {

// A rank that dies and returns interrupts twice. Many more mean a fault that retrying only repeats.
constexpr int kMostInterruptions = 4;

// Replicas promise more, so their jobs also outlast one round that passes the deadline.
constexpr int kMostInterruptionsWithReplicas = 16;

// How long a job with rounds still to come waits for the survivors to regroup. It is short, as a
// later round may need the dead rank.
constexpr std::chrono::seconds kPatienceWithARankDown(3);

// A waiting job holds back newer ones, which may need the dead rank and should fail promptly.
constexpr std::chrono::seconds kLongestHoldWithARankDown(1);

Error given_up(const std::string& why) {
  return {ErrorCode::peer_unavailable,
          fmt::format("the sample was given up, because {}. Ask again; 'hopctl status' shows the "
                      "peers.",
                      why)};
}

bool has_replicas(const kernels::Job& job) { return job.graph->types.front().part.replicas > 1; }

int most_interruptions(const kernels::Job& job) {
  return has_replicas(job) ? kMostInterruptionsWithReplicas : kMostInterruptions;
}

}  // namespace

void fail_where(std::size_t jobs, const std::function<std::optional<Error>(std::size_t)>& verdict) {
  std::vector<std::optional<Error>> failures(jobs);
  for (std::size_t job = 0; job < jobs; ++job) failures[job] = verdict(job);
  if (std::ranges::none_of(failures, [](const auto& each) { return each.has_value(); })) return;
  throw BurstInterrupted(std::move(failures));
}

void FaultPolicy::on_success(Clock::time_point step_began) {
  if (step_began < last_interrupted_) return;  // The other burst has met a fault since.
  interruptions_ = 0;
  gave_up_.reset();
  troubled_since_ = Clock::time_point::max();
}

bool FaultPolicy::holds_jobs_back() const {
  return Clock::now() < stalled_until_ && stalled_on_ == membership_.view();
}

// A job fails at once if it needs a rank that is down. It waits for a rank that is joining, but no
// longer than the deadline in all, however often the ranks regroup. A job with replicas waits anew
// after each regrouping, and briefly for ranks that are down, as all seem after this one's pause.
void FaultPolicy::require_reachable(Jobs jobs, std::span<const Needs> needs, RankSet joined,
                                    const Membership::View& routed_by) {
  const Membership::View view = membership_.view();
  const RankSet down = view.down(config_.ranks());
  const RankSet joining = ~down & ~(joined & view.reachable);
  const auto awaited_by = [&](std::size_t job) {
    return needs[job].ranks & (joining | (has_replicas(*jobs[job]) ? down : 0));
  };
  bool stalls = false;
  for (std::size_t job = 0; job < jobs.size(); ++job) {
    stalls |= awaited_by(job) != 0;
    if ((needs[job].ranks & (down | joining)) != 0 && view != routed_by)
      throw BurstInterrupted(std::vector<std::optional<Error>>(jobs.size()));
  }
  if (stalls) troubled_since_ = std::min(troubled_since_, Clock::now());

  stalled_until_ = down != 0 ? Clock::now() + kLongestHoldWithARankDown : Clock::time_point::max();
  fail_where(jobs.size(), [&](std::size_t job) -> std::optional<Error> {
    const bool is_replicated = has_replicas(*jobs[job]);
    const RankSet lost = needs[job].ranks & down;
    if (lost != 0 && !is_replicated) return unreachable(lowest(lost));
    const RankSet missing = awaited_by(job);
    const bool has_given_up = gave_up_ && interruptions_ > most_interruptions(*jobs[job]);
    const bool in_doubt = has_given_up && !covers(only(config_.rank), needs[job].ranks);
    if (missing == 0 && !in_doubt) return std::nullopt;
    Clock::duration patience = config_.deadline() * 9 / 10;
    const RankSet feared = is_replicated ? lost : needs[job].asks_again ? down : 0;
    if (missing != 0 && feared != 0)
      patience = std::min<Clock::duration>(patience, kPatienceWithARankDown);
    Clock::time_point since = std::max(jobs[job]->requested_at, troubled_since_);
    if (is_replicated && !has_given_up) since = std::max(since, last_interrupted_);
    stalled_until_ = std::min(stalled_until_, since + patience);
    if (Clock::now() < since + patience) return std::nullopt;
    return missing == 0 ? given_up(gave_up_.value_or(""))
                        : unreachable(lowest(feared != 0 ? feared : missing));
  });
  if (!stalls) return;
  stalled_on_ = view;
  membership_.wake_at(stalled_until_);
  throw BurstInterrupted(std::vector<std::optional<Error>>(jobs.size()));
}

Error FaultPolicy::unreachable(Rank rank) const {
  return {ErrorCode::peer_unavailable,
          fmt::format("the sample failed because {} is down: {}. Ask again once it is up.",
                      membership_.name_of(rank), membership_.trouble_with(rank))};
}

// A sample is a pure function, so the jobs may simply start again. Those that need a rank that is
// down then fail with an error that names the rank.
void FaultPolicy::interrupt(Jobs jobs, const GroupEnded& why, Clock::time_point step_began) {
  std::vector<std::optional<Error>> failures(jobs.size());
  troubled_since_ = std::min(troubled_since_, step_began);
  // One fault interrupts every burst that is under way, but counts once.
  if (std::exchange(last_interrupted_, Clock::now()) <= step_began)
    interruptions_ += why.expired ? kMostInterruptionsWithReplicas / 2 + 1 : 1;
  for (std::size_t job = 0; job < jobs.size(); ++job) {
    if (interruptions_ <= most_interruptions(*jobs[job])) continue;
    gave_up_ = why.what();
    failures[job] = given_up(why.what());
  }
  throw BurstInterrupted(std::move(failures));
}

}  // namespace hopd::daemon
