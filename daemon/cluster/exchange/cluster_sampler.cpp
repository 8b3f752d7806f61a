#include "daemon/cluster/exchange/cluster_sampler.h"

#include <algorithm>
#include <map>

#include "daemon/engine/engine.h"

namespace hopd::daemon {
namespace {

// A rank that dies and returns interrupts twice. Many more mean a fault that retrying only repeats.
constexpr int kMostInterruptions = 4;

// How long a job waits for the survivors to regroup. It is short, as the job may need a dead rank.
constexpr std::chrono::seconds kPatienceWithARankDown(3);

Error given_up(const std::string& why) {
  return {ErrorCode::peer_unavailable,
          fmt::format("the sample was given up, because {}. Ask again; 'hopctl status' shows the "
                      "peers.",
                      why)};
}

// Returns a job's requests, keyed by list * ranks + rank. Returns none if the rows alone exceed its
// client's quota, so that no rank fills its memory for a result that will be refused.
std::map<std::size_t, RowRequest> row_requests(const kernels::Job& job, std::size_t first_list,
                                               const kernels::Fetcher& fetcher) {
  std::map<std::size_t, RowRequest> requests;
  std::uint64_t bytes = 0;
  const Rank ranks = job.graph->ranks();
  for (std::size_t i = 0; i < job.lists.size(); ++i) {
    RowRequest request{.version = job.graph->version(),
                       .of_edges = job.lists[i].of_edges,
                       .owner = job.lists[i].owner};
    std::uint64_t row_bytes = 0;
    for (const kernels::AttributeView& attribute : job.attributes) {
      if (attribute.list_number != i) continue;
      request.attributes.emplace_back(attribute.index, attribute.row_bytes);
      row_bytes += attribute.row_bytes;
    }
    for (Rank rank = 0; rank < ranks; ++rank) {
      request.rows = fetcher.demands(first_list + i)[rank];
      if (request.rows > 0) requests.emplace((first_list + i) * ranks + rank, request);
      bytes += request.rows * row_bytes;
    }
  }
  if (bytes > job.most_result_bytes) requests.clear();
  return requests;
}

}  // namespace

ClusterSampler::ClusterSampler(const ClusterConfig& config, PeerTransport& transport,
                               Membership& membership, const Catalog& catalog,
                               const PartRegistry& parts, Traffic& traffic,
                               std::unique_ptr<kernels::Router> router)
    : config_(config),
      membership_(membership),
      parts_(parts),
      traffic_(traffic),
      router_(std::move(router)),
      rounds_(config, transport, membership, catalog, *router_, traffic) {}

void ClusterSampler::begin(std::span<const kernels::Job* const> jobs) {
  stalled_on_.reset();
  asked_peers_ = false;
  walked_.clear();
  jobs_.assign(jobs.begin(), jobs.end());
  // A walk takes rounds of its own, and the router begins on its burst only after those.
  if (std::ranges::none_of(jobs, &kernels::Job::find<kernels::Walk>)) start(jobs);
}

void ClusterSampler::walk() {
  walked_ = walk_in_rounds(std::vector(jobs_), [this](auto round) { return draw(round); });
  std::vector<const kernels::Job*> ready;
  ready.reserve(walked_.size());
  for (const Walked& each : walked_) ready.push_back(&each.job);
  start(ready);
}

void ClusterSampler::start(std::span<const kernels::Job* const> jobs) {
  step_began_ = Clock::now();
  jobs_.assign(jobs.begin(), jobs.end());
  router_->begin(jobs);
}

// Samples one hop for a round of walks, and copies the picks to the host.
std::vector<Picks> ClusterSampler::draw(std::span<const kernels::Job* const> jobs) try {
  std::vector<std::size_t> ends{0};
  for (const kernels::Job* job : jobs)
    ends.push_back(ends.back() + kernels::largest_result_size(*job));
  std::vector<std::int64_t> copy(ends.back());
  const std::span bytes = std::as_writable_bytes(std::span(copy));
  if (walk_memory_bytes_ < bytes.size()) {
    walk_memory_ = router_->allocate(bytes.size());
    walk_memory_bytes_ = bytes.size();
  }
  std::vector<kernels::Result> results;
  results.reserve(jobs.size());
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    results.emplace_back(reinterpret_cast<std::int64_t*>(walk_memory_.get()) + ends[i],
                         ends[i + 1] - ends[i]);
  }
  start(jobs);
  expand(0);
  merge(0);
  wait_for_answers();
  const std::vector<kernels::Outcome> outcomes = router_->sampler().emit(results);
  router_->copy({walk_memory_.get(), bytes.size()}, bytes.data());
  std::vector<Picks> picks;
  picks.reserve(jobs.size());
  for (std::size_t i = 0; i < jobs.size(); ++i)
    picks.push_back(picks_in(*jobs[i], outcomes[i], copy.data() + ends[i]));
  return picks;
} catch (const GroupEnded& why) {
  interrupt(why);
}

void ClusterSampler::expand(std::size_t hop) try {
  router_->route(hop);
  wait_for_answers();
  const Rank ranks = config_.ranks();
  PlannedRequests planned(ranks, jobs_.size());
  std::size_t steps = 0;
  for (std::size_t i = 0; i < jobs_.size(); ++i) {
    const kernels::Job& job = *jobs_[i];
    for (const std::uint32_t step : job.steps_of(hop)) {
      for (Rank rank = 0; rank < ranks; ++rank) {
        const kernels::Demand demand = router_->demands(steps)[rank];
        if (demand.targets == 0) continue;
        planned.requests[rank].picks.push_back({job.graph->version(), job.steps[step].rule,
                                                job.key_of(step), job.edge_ids, demand,
                                                job.steps[step].relation});
        planned.places[rank].push_back(steps * ranks + rank);
        planned.needed[i] |= only(rank);
      }
      ++steps;
    }
  }
  require_reachable(planned.needed);

  const std::vector<RoundBuffers> buffers_by_rank = rounds_.lay_out_own(planned.requests);
  std::vector<kernels::ExchangeBuffer> buffers(steps * ranks);
  ++traffic_.hops;
  for (Rank rank = 0; rank < ranks; ++rank) {
    for (std::size_t i = 0; i < planned.places[rank].size(); ++i) {
      buffers[planned.places[rank][i]] = buffers_by_rank[rank].picks[i];
      const kernels::Demand demand = planned.requests[rank].picks[i].demand;
      traffic_.rows += demand.targets;
      if (rank == config_.rank) continue;
      asked_peers_ = true;
      traffic_.remote_rows += demand.targets;
      traffic_.remote_edges += demand.edges;
    }
  }
  router_->pack(hop, buffers);
  rounds_.run(planned.requests, buffers_by_rank);
  router_->stitch(hop);
} catch (const GroupEnded& why) {
  interrupt(why);
}

// One more round fetches the attribute rows that other ranks hold. They stay for a second `emit`.
void ClusterSampler::gather() try {
  kernels::Fetcher& fetcher = router_->fetcher();
  fetcher.route();
  wait_for_answers();
  const Rank ranks = config_.ranks();
  PlannedRequests planned(ranks, jobs_.size());
  std::size_t lists = 0;
  for (std::size_t i = 0; i < jobs_.size(); lists += jobs_[i++]->lists.size()) {
    for (auto& [place, request] : row_requests(*jobs_[i], lists, fetcher)) {
      const auto rank = static_cast<Rank>(place % ranks);
      planned.requests[rank].rows.push_back(std::move(request));
      planned.places[rank].push_back(place);
      planned.needed[i] |= only(rank);
    }
  }
  require_reachable(planned.needed);

  const std::vector<RoundBuffers> buffers_by_rank = rounds_.lay_out_own(planned.requests);
  std::vector<kernels::RowBuffer> buffers(lists * ranks);
  for (Rank rank = 0; rank < ranks; ++rank) {
    for (std::size_t i = 0; i < planned.places[rank].size(); ++i) {
      buffers[planned.places[rank][i]] = buffers_by_rank[rank].rows[i];
      traffic_.remote_attribute_bytes += value_bytes(planned.requests[rank].rows[i]);
      asked_peers_ = true;
    }
  }
  fetcher.pack(buffers);
  rounds_.run(planned.requests, buffers_by_rank);
  fetcher.check();
} catch (const GroupEnded& why) {
  interrupt(why);
}

std::vector<kernels::Outcome> ClusterSampler::emit(std::span<const kernels::Result> results) try {
  wait_for_answers();
  if (asked_peers_) {
    interruptions_ = 0;
    gave_up_.reset();
    troubled_since_ = Clock::time_point::max();
  }
  std::vector<kernels::Outcome> outcomes = router_->sampler().emit(results);
  for (std::size_t i = 0; i < walked_.size(); ++i)
    outcomes[i].front().scores_wanted = walked_[i].work;
  return outcomes;
} catch (const GroupEnded& why) {
  interrupt(why);
}

bool ClusterSampler::holds_jobs_back() const {
  return Clock::now() < stalled_until_ && stalled_on_ == membership_.view();
}

void ClusterSampler::trim() {
  router_->wait();
  router_->trim();
  rounds_.trim();
  walked_.clear();
  walk_memory_.reset();
  walk_memory_bytes_ = 0;
}

void ClusterSampler::wait_for_answers() {
  rounds_.wait();
  step_began_ = Clock::now();
  fail_where([&](std::size_t job) -> std::optional<Error> {
    const std::optional<Rank> rank = router_->failed_rank(job);
    if (!rank) return std::nullopt;
    // On std::bad_alloc the engine retries each job alone.
    if (has(rounds_.lacked_memory(), *rank) && jobs_.size() > 1) throw std::bad_alloc();
    return unanswered(*jobs_[job], *rank);
  });
}

// A job fails at once if it needs a rank that is down. It waits for a rank that is joining, but no
// longer than the deadline in all, however often the ranks regroup.
void ClusterSampler::require_reachable(const std::vector<RankSet>& needed) {
  const Membership::View view = membership_.view();
  const RankSet down = first_ranks(config_.ranks()) & ~view.reachable & ~view.awaited;
  const RankSet joining = ~down & ~(rounds_.reachable() & view.reachable);
  const bool stalls =
      std::ranges::any_of(needed, [&](RankSet each) { return (each & joining) != 0; });
  if (stalls) troubled_since_ = std::min(troubled_since_, Clock::now());

  stalled_until_ = Clock::time_point::max();
  fail_where([&](std::size_t job) -> std::optional<Error> {
    if ((needed[job] & down) != 0) return unreachable(lowest(needed[job] & down));
    const RankSet missing = needed[job] & joining;
    const bool in_doubt = gave_up_ && !covers(only(config_.rank), needed[job]);
    if (missing == 0 && !in_doubt) return std::nullopt;
    Clock::duration patience = config_.deadline() * 9 / 10;
    if (missing != 0 && down != 0) {
      patience = std::min<Clock::duration>(patience, kPatienceWithARankDown);
    }
    const Clock::time_point due = std::max(jobs_[job]->requested_at, troubled_since_) + patience;
    stalled_until_ = std::min(stalled_until_, due);
    if (Clock::now() < due) return std::nullopt;
    return missing == 0 ? given_up(gave_up_.value_or(""))
                        : unreachable(lowest(down != 0 ? down : missing));
  });
  if (!stalls) return;
  stalled_on_ = view;
  membership_.wake_at(stalled_until_);
  throw BurstInterrupted(std::vector<std::optional<Error>>(jobs_.size()));
}

Error ClusterSampler::unreachable(Rank rank) const {
  return {ErrorCode::peer_unavailable,
          fmt::format("the sample failed because {} is down: {}. Ask again once it is up.",
                      membership_.name_of(rank), membership_.trouble_with(rank))};
}

Error ClusterSampler::unanswered(const kernels::Job& job, Rank rank) const {
  const std::string peer = membership_.name_of(rank);
  if (has(rounds_.lacked_memory(), rank)) {
    return {ErrorCode::out_of_memory,
            fmt::format("{} has no memory for its share of this sample. Use fewer seeds or smaller "
                        "fanouts, or free memory there.",
                        peer)};
  }
  if (!parts_.part_at(rank, job.graph->version())) {
    return {ErrorCode::graph_gone,
            fmt::format("{} lacks its part of the graph: it lost its file, or was down while this "
                        "version was dropped or overwritten. Load or open the graph again.",
                        peer)};
  }
  return {
      ErrorCode::peer_unavailable,
      fmt::format("{} sent ids that the graph does not have, or too few rows. See its log.", peer)};
}

void ClusterSampler::fail_where(const Verdict& verdict) const {
  std::vector<std::optional<Error>> failures(jobs_.size());
  for (std::size_t job = 0; job < jobs_.size(); ++job) failures[job] = verdict(job);
  if (std::ranges::none_of(failures, [](const auto& each) { return each.has_value(); })) return;
  throw BurstInterrupted(std::move(failures));
}

// A sample is a pure function, so the jobs may simply start again. Those that need a rank that is
// down then fail with an error that names the rank.
void ClusterSampler::interrupt(const GroupEnded& why) {
  std::vector<std::optional<Error>> failures(jobs_.size());
  troubled_since_ = std::min(troubled_since_, step_began_);
  if (why.expired || ++interruptions_ > kMostInterruptions) {
    gave_up_ = why.what();
    std::ranges::fill(failures, given_up(why.what()));
  }
  throw BurstInterrupted(std::move(failures));
}

}  // namespace hopd::daemon
