#include "daemon/cluster/cluster_sampler.h"

#include <algorithm>
#include <map>

#include "daemon/engine/engine.h"

namespace hopd::daemon {
namespace {

// A death and a return make two. More are a fault that trying again only repeats.
constexpr int kMostInterruptions = 4;

// How long a job waits for the survivors to regroup, since a later hop may need the dead.
constexpr std::chrono::seconds kPatienceWithARankDown(3);

Error given_up(const std::string& why) {
  return {ErrorCode::peer_unavailable,
          fmt::format("the sample was given up, because {}. Ask again; 'hopctl status' shows the "
                      "peers.",
                      why)};
}

// What job `index` of a burst asks, by list * ranks + rank. Nothing if that alone is more than its
// client may hold, so that no rank fills its memory for a result that will be refused.
std::map<std::size_t, RowAsk> row_asks(const kernels::Job& job, std::size_t index,
                                       const kernels::Fetcher& fetcher) {
  std::map<std::size_t, RowAsk> asks;
  std::uint64_t bytes = 0;
  for (const bool of_edges : {false, true}) {
    RowAsk ask{.version = job.part->version, .of_edges = of_edges};
    std::uint64_t row_bytes = 0;
    for (const kernels::TableView& table : job.tables) {
      if (table.of_edges != of_edges) continue;
      ask.attributes.emplace_back(table.index, table.row_bytes);
      row_bytes += table.row_bytes;
    }
    const std::size_t list = index * kernels::kIdLists + (of_edges ? 1 : 0);
    for (Rank rank = 0; rank < job.part->ranks; ++rank) {
      ask.rows = fetcher.demands(list)[rank];
      if (ask.rows > 0) asks.emplace(list * job.part->ranks + rank, ask);
      bytes += ask.rows * row_bytes;
    }
  }
  if (bytes > job.most_result_bytes) asks.clear();
  return asks;
}

}  // namespace

ClusterSampler::ClusterSampler(const ClusterConfig& config, Links& links, Membership& membership,
                               const Catalog& catalog, const Holdings& holdings, Traffic& traffic,
                               std::unique_ptr<kernels::Router> router)
    : config_(config),
      membership_(membership),
      holdings_(holdings),
      traffic_(traffic),
      router_(std::move(router)),
      rounds_(config, links, membership, catalog, *router_, traffic) {}

void ClusterSampler::begin(std::span<const kernels::Job* const> jobs) {
  stalled_on_.reset();
  asked_peers_ = false;
  fetched_ = std::ranges::all_of(jobs, [](const auto* job) { return job->tables.empty(); });
  step_began_ = Clock::now();
  jobs_.assign(jobs.begin(), jobs.end());
  router_->begin(jobs);
}

void ClusterSampler::expand(std::size_t hop) try {
  router_->route(hop);
  wait_for_answers();

  std::vector<Asks> asks(config_.ranks());
  std::vector<RankSet> needed(jobs_.size());
  for (std::size_t i = 0; i < jobs_.size(); ++i) {
    const kernels::Job& job = *jobs_[i];
    for (Rank rank = 0; rank < asks.size() && hop < job.hops.size(); ++rank) {
      const kernels::Demand demand = router_->demands(i)[rank];
      if (demand.rows == 0) continue;
      const kernels::RandomKey key = kernels::hop_key(job.seed, static_cast<std::uint32_t>(hop), 0);
      asks[rank].picks.push_back(
          {job.part->version, job.hops[hop].rule, key, job.edge_ids, demand});
      needed[i] |= only(rank);
    }
  }
  require_reachable(needed);

  const std::vector<Shipment> shipments = rounds_.lay_out_own(asks);
  std::vector<kernels::Parcel> parcels(jobs_.size() * asks.size());
  ++traffic_.hops;
  for (Rank rank = 0; rank < asks.size(); ++rank) {
    auto next = shipments[rank].picks.begin();
    for (std::size_t i = 0; i < jobs_.size(); ++i) {
      if (has(needed[i], rank)) parcels[i * asks.size() + rank] = *next++;
    }
    for (const PickAsk& ask : asks[rank].picks) {
      traffic_.rows += ask.demand.rows;
      if (rank == config_.rank) continue;
      asked_peers_ = true;
      traffic_.remote_rows += ask.demand.rows;
      traffic_.remote_edges += ask.demand.edges;
    }
  }
  router_->pack(hop, parcels);
  rounds_.run(asks, shipments);
  router_->stitch(hop);
} catch (const GroupEnded& why) {
  interrupt(why);
}

// One more round brings the attribute rows that lie elsewhere. They stay for a second `emit`.
void ClusterSampler::fetch_rows() {
  kernels::Fetcher& fetcher = router_->fetcher();
  fetcher.route();
  wait_for_answers();

  const Rank ranks = config_.ranks();
  std::vector<Asks> asks(ranks);
  std::vector<RankSet> needed(jobs_.size());
  std::vector<std::vector<std::size_t>> entries(ranks);  // Each ask's place among the parcels.
  for (std::size_t i = 0; i < jobs_.size(); ++i) {
    for (auto& [entry, ask] : row_asks(*jobs_[i], i, fetcher)) {
      const auto rank = static_cast<Rank>(entry % ranks);
      asks[rank].rows.push_back(std::move(ask));
      entries[rank].push_back(entry);
      needed[i] |= only(rank);
    }
  }
  require_reachable(needed);

  const std::vector<Shipment> shipments = rounds_.lay_out_own(asks);
  std::vector<kernels::RowParcel> parcels(jobs_.size() * kernels::kIdLists * ranks);
  for (Rank rank = 0; rank < ranks; ++rank) {
    for (std::size_t i = 0; i < entries[rank].size(); ++i) {
      parcels[entries[rank][i]] = shipments[rank].rows[i];
      traffic_.remote_attribute_bytes += asks[rank].rows[i].value_bytes();
      asked_peers_ = true;
    }
  }
  fetcher.pack(parcels);
  rounds_.run(asks, shipments);
  fetcher.check();
}

std::vector<kernels::Outcome> ClusterSampler::emit(std::span<const kernels::Result> results) try {
  if (!std::exchange(fetched_, true)) fetch_rows();
  wait_for_answers();
  if (asked_peers_) {
    interruptions_ = 0;
    gave_up_.reset();
    troubled_since_ = Clock::time_point::max();
  }
  return router_->sampler().emit(results);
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
}

void ClusterSampler::wait_for_answers() {
  rounds_.wait();
  step_began_ = Clock::now();
  fail_where([&](std::size_t job) -> std::optional<Error> {
    const std::optional<Rank> rank = router_->failed_rank(job);
    if (!rank) return std::nullopt;
    // The engine then tries each job alone.
    if (has(rounds_.lacked_memory(), *rank) && jobs_.size() > 1) throw std::bad_alloc();
    return unanswered(*jobs_[job], *rank);
  });
}

// A job fails at once for a rank that is down. It waits for one that is joining, but through any
// number of regroupings no longer than the deadline.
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
    const Clock::time_point due = std::max(jobs_[job]->asked_at, troubled_since_) + patience;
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
  if (!holdings_.part_at(rank, job.part->version)) {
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
// down then fail by its name.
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
