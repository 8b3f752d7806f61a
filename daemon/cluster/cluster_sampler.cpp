#include "daemon/cluster/cluster_sampler.h"

#include <algorithm>

#include "daemon/engine/engine.h"

namespace hopd::daemon {
namespace {

// A death and a return make two. More are a fault that trying again only repeats.
constexpr int kMostInterruptions = 4;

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
      asks[rank].push_back({job.part->version, job.hops[hop].rule, key, job.edge_ids, demand});
      needed[i] |= only(rank);
    }
  }
  require_reachable(needed);

  const std::vector<Shipment> shipments = rounds_.lay_out_own(asks);
  std::vector<kernels::Parcel> parcels(jobs_.size() * asks.size());
  ++traffic_.hops;
  for (Rank rank = 0; rank < asks.size(); ++rank) {
    auto next = shipments[rank].parcels.begin();
    for (std::size_t i = 0; i < jobs_.size(); ++i) {
      if (has(needed[i], rank)) parcels[i * asks.size() + rank] = *next++;
    }
    for (const Ask& ask : asks[rank]) {
      traffic_.rows += ask.demand.rows;
      if (rank == config_.rank) continue;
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

std::vector<kernels::Outcome> ClusterSampler::emit(std::span<const kernels::Result> results) try {
  wait_for_answers();
  interruptions_ = 0;
  return router_->sampler().emit(results);
} catch (const GroupEnded& why) {
  interrupt(why);
}

void ClusterSampler::trim() {
  router_->wait();
  router_->trim();
  rounds_.trim();
}

void ClusterSampler::wait_for_answers() {
  rounds_.wait();
  fail_where([&](std::size_t job) {
    const std::optional<Rank> rank = router_->failed_rank(job);
    return rank ? std::optional(unanswered(*jobs_[job], *rank)) : std::nullopt;
  });
}

// A job fails at once for a rank that is down, and waits for one that is joining.
void ClusterSampler::require_reachable(const std::vector<RankSet>& needed) {
  const Membership::View view = membership_.view();
  fail_where([&](std::size_t job) -> std::optional<Error> {
    const RankSet down = needed[job] & ~view.reachable & ~view.awaited;
    if (down == 0) return std::nullopt;
    return Error(
        ErrorCode::peer_unavailable,
        fmt::format("the sample needs {}, which is down: {}. Ask again once it is up.",
                    membership_.name_of(lowest(down)), membership_.trouble_with(lowest(down))));
  });
  const RankSet reachable = rounds_.reachable() & view.reachable;
  if (std::ranges::all_of(needed, [&](RankSet each) { return covers(reachable, each); })) return;
  stalled_on_ = view;
  throw BurstInterrupted(std::vector<std::optional<Error>>(jobs_.size()));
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
            fmt::format("{} lacks its part of this version of the graph. Open the graph again; if "
                        "'hopctl info' there says that the part was lost, load it again.",
                        peer)};
  }
  return {ErrorCode::peer_unavailable,
          fmt::format("{} sent nodes that the graph does not have. See its log.", peer)};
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
  if (why.expired || ++interruptions_ > kMostInterruptions) {
    std::ranges::fill(failures, Error(ErrorCode::peer_unavailable,
                                      fmt::format("the sample was given up, because {}. Ask again; "
                                                  "'hopctl status' shows the peers.",
                                                  why.what())));
  }
  throw BurstInterrupted(std::move(failures));
}

}  // namespace hopd::daemon
