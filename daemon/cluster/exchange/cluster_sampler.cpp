#include "daemon/cluster/exchange/cluster_sampler.h"

#include <algorithm>

#include "daemon/engine/engine.h"

namespace hopd::daemon {
namespace {

// The scheduler takes it that a burst's jobs share their rows, which they do not always.
constexpr std::uint64_t kMostRowBytesABurst = std::uint64_t{2} << 30;

// Whether the rows that each job fetches alone exceed its client's quota. Such a job gets none, so
// that no rank fills its memory for a result that will be refused. Blocks may well be smaller than
// the rows that they are made from.
std::vector<bool> find_oversized(std::span<const kernels::Job* const> jobs,
                                 std::span<const kernels::PoolPlan> pools,
                                 const kernels::Fetcher& fetcher) {
  std::vector<std::uint64_t> bytes(jobs.size());
  std::vector<bool> is_oversized(jobs.size());
  for (std::size_t i = 0; i < pools.size(); ++i) {
    const std::size_t job = pools[i].members.front().job;
    if (pools[i].is_open || jobs[job]->blocks) continue;
    for (const std::uint64_t rows : fetcher.demands(i)) {
      for (const kernels::AttributeView& each : pools[i].attributes)
        bytes[job] += rows * each.row_bytes;
    }
    is_oversized[job] = bytes[job] > jobs[job]->most_result_bytes;
  }
  return is_oversized;
}

RowRequest request_for(const kernels::PoolPlan& pool, kernels::Position rows) {
  RowRequest request{.version = pool.graph->version(),
                     .of_edges = pool.list.of_edges,
                     .owner = pool.list.owner,
                     .rows = rows};
  for (const kernels::AttributeView& each : pool.attributes)
    request.attributes.emplace_back(each.index, each.stored_bytes);
  return request;
}

}  // namespace

ClusterSampler::ClusterSampler(const ClusterConfig& config, Membership& membership,
                               const PartRegistry& parts, Traffic& traffic,
                               std::shared_ptr<SharedRounds> shared,
                               std::shared_ptr<kernels::Router> router)
    : config_(config),
      membership_(membership),
      parts_(parts),
      traffic_(traffic),
      shared_(std::move(shared)),
      router_(std::move(router)) {}

void ClusterSampler::begin(std::span<const kernels::Job* const> jobs) {
  shared_->faults().on_new_burst();
  asked_peers_ = is_settled_ = false;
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
  routed_by_ = membership_.view();
  rerouted_.clear();
  answers_ = {};
  std::vector<bool> is_covered;
  for (const kernels::Job*& job : jobs_) {
    const Detour detour =
        detour_for(job->graph->types.front().part, holders_of(job->graph->version()));
    is_covered.push_back(detour.is_covered);
    if (detour.avoided != 0) job = &rerouted_.emplace_back(*job, detour.avoided).job;
  }
  pools_ = kernels::plan_pools(jobs_, [&](std::size_t job) { return is_covered[job]; });
  router_->begin(jobs_);
  cache_memory_ = shared_->caches().assign(*router_, pools_);
  router_->fetcher().begin(jobs_, pools_);
}

Holders ClusterSampler::holders_of(std::uint64_t version) const {
  const RankSet everyone = first_ranks(config_.ranks());
  const RankSet reachable = shared_->rounds().reachable() & routed_by_.reachable;
  const RankSet down = routed_by_.down(config_.ranks());
  return {reachable & (parts_.holders_of(version) | only(config_.rank)),
          everyone & ~reachable & ~down, down};
}

// Samples one hop for a round of walks, and copies the picks to the host.
std::vector<Picks> ClusterSampler::draw(std::span<const kernels::Job* const> jobs) try {
  std::vector<std::size_t> ends{0};
  for (const kernels::Job* job : jobs)
    ends.push_back(ends.back() + kernels::largest_result_size(*job));
  std::vector<std::int64_t> copy(ends.back());
  const std::span bytes = std::as_writable_bytes(std::span(copy));
  walk_results_.reserve(*router_, bytes.size());
  std::vector<kernels::Result> results;
  results.reserve(jobs.size());
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    results.emplace_back(reinterpret_cast<std::int64_t*>(walk_results_.memory.get()) + ends[i],
                         ends[i + 1] - ends[i]);
  }
  start(jobs);
  exchange_hop(0, Hop::of_a_walk);
  merge(0);
  wait_for_answers();
  const std::vector<kernels::Outcome> outcomes = router_->sampler().emit(results);
  router_->copy({walk_results_.memory.get(), bytes.size()}, bytes.data());
  std::vector<Picks> picks;
  picks.reserve(jobs.size());
  for (std::size_t i = 0; i < jobs.size(); ++i)
    picks.push_back(picks_in(*jobs[i], outcomes[i], copy.data() + ends[i]));
  return picks;
} catch (const GroupEnded& why) {
  shared_->faults().interrupt(jobs_, why, step_began_);
}

void ClusterSampler::exchange_hop(std::size_t hop, Hop kind) try {
  router_->route(hop);
  wait_for_answers();
  const Rank ranks = config_.ranks();
  PlannedRequests planned(ranks, jobs_.size());
  std::size_t steps = 0;
  for (std::size_t i = 0; i < jobs_.size(); ++i) {
    const kernels::Job& job = *jobs_[i];
    planned.needs[i].asks_again =
        kind == Hop::of_a_walk || hop + 1 < job.hops() || !job.lists.empty();
    for (const std::uint32_t step : job.steps_of(hop)) {
      for (Rank rank = 0; rank < ranks; ++rank) {
        const kernels::Demand demand = router_->demands(steps)[rank];
        if (demand.targets == 0) continue;
        planned.requests[rank].picks.push_back({job.graph->version(), job.steps[step].rule,
                                                job.key_of(step), job.edge_ids, demand,
                                                job.steps[step].relation});
        planned.places[rank].push_back(steps * ranks + rank);
        planned.needs[i].ranks |= only(rank);
      }
      ++steps;
    }
  }
  shared_->faults().require_reachable(jobs_, planned.needs, shared_->rounds().reachable(),
                                      routed_by_);

  const std::vector<RoundBuffers> buffers_by_rank =
      lay_out_own(*router_, own_buffer_, planned.requests);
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
  answers_ = shared_->rounds().run(*router_, planned.requests, buffers_by_rank);
  router_->stitch(hop);
} catch (const GroupEnded& why) {
  shared_->faults().interrupt(jobs_, why, step_began_);
}

// One more round fetches the attribute rows that other ranks hold. They stay for a second `emit`.
void ClusterSampler::gather() try {
  kernels::Fetcher& fetcher = router_->fetcher();
  fetcher.route();
  wait_for_answers();
  const Rank ranks = config_.ranks();
  PlannedRequests planned(ranks, jobs_.size());
  const std::vector<bool> is_oversized = find_oversized(jobs_, pools_, fetcher);
  std::uint64_t bytes = 0;
  for (std::size_t i = 0; i < pools_.size(); ++i) {
    for (Rank rank = 0; rank < ranks && !is_oversized[pools_[i].members.front().job]; ++rank) {
      if (fetcher.demands(i)[rank] == 0) continue;
      planned.requests[rank].rows.push_back(request_for(pools_[i], fetcher.demands(i)[rank]));
      bytes += value_bytes(planned.requests[rank].rows.back());
      planned.places[rank].push_back(i * ranks + rank);
      for (const auto member : pools_[i].members) planned.needs[member.job].ranks |= only(rank);
    }
  }
  shared_->faults().require_reachable(jobs_, planned.needs, shared_->rounds().reachable(),
                                      routed_by_);
  if (bytes > kMostRowBytesABurst && jobs_.size() > 1) throw std::bad_alloc();  // Each runs alone.

  const std::vector<RoundBuffers> buffers_by_rank =
      lay_out_own(*router_, own_buffer_, planned.requests);
  // The rows wait in ZeroMQ's own memory while this thread is busy with the other burst.
  if (bytes > 0 && routed_by_.group && !routed_by_.group->uses_nccl())
    room_for_messages_.emplace(bytes);
  std::vector<kernels::RowBuffer> buffers(pools_.size() * ranks);
  for (Rank rank = 0; rank < ranks; ++rank) {
    for (std::size_t i = 0; i < planned.places[rank].size(); ++i) {
      buffers[planned.places[rank][i]] = buffers_by_rank[rank].rows[i];
      traffic_.remote_attribute_bytes += value_bytes(planned.requests[rank].rows[i]);
      asked_peers_ = true;
    }
  }
  fetcher.pack(buffers);
  answers_ = shared_->rounds().run(*router_, planned.requests, buffers_by_rank);
  if (!answers_.rows) fetcher.check();
} catch (const GroupEnded& why) {
  shared_->faults().interrupt(jobs_, why, step_began_);
}

// This ends the burst's last round, so that the other sampler's may follow.
void ClusterSampler::emit_ahead(std::span<const kernels::Result> results) try {
  if (answers_.rows) return shared_->rounds().wait(*router_);
  settle_answers();
  router_->sampler().emit_ahead(results);
} catch (const GroupEnded& why) {
  shared_->faults().interrupt(jobs_, why, step_began_);
}

bool ClusterSampler::is_busy() {
  return answers_.rows ? !answers_.rows->poll() : router_->sampler().is_busy();
}

std::vector<kernels::Outcome> ClusterSampler::emit(std::span<const kernels::Result> results) try {
  settle_answers();
  std::vector<kernels::Outcome> outcomes = router_->sampler().emit(results);
  for (std::size_t i = 0; i < walked_.size(); ++i)
    outcomes[i].front().scores_wanted = walked_[i].work;
  return outcomes;
} catch (const GroupEnded& why) {
  shared_->faults().interrupt(jobs_, why, step_began_);
}

// Waits for the last round's answers and checks them, once for each burst.
void ClusterSampler::settle_answers() {
  if (std::exchange(is_settled_, true)) return;
  if (const std::unique_ptr<IncomingRows> rows = std::move(answers_.rows)) {
    shared_->rounds().wait_for(*rows);
    router_->fetcher().check();
  }
  const Clock::time_point asked_at = step_began_;
  wait_for_answers();
  if (asked_peers_) shared_->faults().on_success(asked_at);
  if (cache_memory_.empty()) return;
  router_->fetcher().keep();
  router_->wait();  // The other sampler must not look for hits while the cache changes.
}

void ClusterSampler::end() {
  room_for_messages_.reset();
  cache_memory_.clear();
}

void ClusterSampler::trim() {
  router_->wait();
  router_->trim();
  shared_->rounds().trim();
  shared_->caches().clear();
  end();
  own_buffer_ = walk_results_ = {};
  walked_.clear();
}

void ClusterSampler::give_way() {
  trim();
  shared_->caches().give_way();
}

void ClusterSampler::wait_for_answers() {
  shared_->rounds().wait(*router_);
  step_began_ = Clock::now();
  fail_where(jobs_.size(), [&](std::size_t job) -> std::optional<Error> {
    const std::optional<Rank> rank = router_->failed_rank(job);
    if (!rank) return std::nullopt;
    // On std::bad_alloc the engine retries each job alone, with this rank's device to itself.
    const bool may_fit_alone = jobs_.size() > 1 || *rank == config_.rank;
    if (has(answers_.lacked_memory, *rank) && may_fit_alone) throw std::bad_alloc();
    return unanswered(*jobs_[job], *rank);
  });
}

Error ClusterSampler::unanswered(const kernels::Job& job, Rank rank) const {
  const std::string peer = membership_.name_of(rank);
  if (has(answers_.lacked_memory, rank)) {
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

}  // namespace hopd::daemon
