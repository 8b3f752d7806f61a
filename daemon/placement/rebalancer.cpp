#include "daemon/placement/rebalancer.h"

#include <pthread.h>
#include <spdlog/spdlog.h>

#include "daemon/placement/hot_rows.h"
#include "libclient/protocol/text.h"

namespace hopd::daemon {
namespace {

using namespace std::chrono_literals;

// Longer than the pause between two epochs.
constexpr auto kActiveFor = 10s;
constexpr auto kBetweenTurns = 100ms;

// The pause after a turn is so many times as long as the turn, which bounds what moving costs.
constexpr int kPauseFactor = 10;

// A share must change by this part of itself to be worth a move, and hot rows must gain this share
// of the reads.
constexpr std::uint64_t kSlack = 16;
constexpr double kLeastGain = 0.01;

bool lacks_room(const BaseGraph& graph) {
  for (std::size_t device = 0; device < graph.num_devices() && !graph.is_part(); ++device) {
    const PlacementPtr placed = graph.placement(device);
    if (placed->pinned_bytes > 0 || !placed->far.empty()) return true;
  }
  return false;
}

}  // namespace

bool Rebalancer::watch(const BasePtr& graph) {
  if (graph->is_part()) return false;
  const std::lock_guard lock(mutex_);
  watched_.push_back({graph, placeable_bytes(graph->manifest()),
                      std::vector<std::uint64_t>(graph->num_devices())});
  // Only a turn forgets the graphs that are gone.
  return lacks_room(*graph) || watched_.size() % 1024 == 0;
}

bool Rebalancer::take_turn(Clock::time_point now, const std::stop_token& stop) {
  std::erase_if(retired_, [](const PlacementPtr& each) { return each.use_count() == 1; });
  std::vector<std::pair<BasePtr, Watched*>> graphs;
  {
    const std::lock_guard lock(mutex_);
    watched_.remove_if([](const Watched& each) { return each.graph.expired(); });
    for (Watched& each : watched_) {
      if (BasePtr graph = each.graph.lock()) graphs.emplace_back(std::move(graph), &each);
    }
  }
  for (std::size_t device = 0; device < placer_.hardware().devices.size(); ++device) {
    std::vector<Tenant> tenants;
    for (const auto& [graph, watched] : graphs) {
      const PlacementPtr placed = graph->placement(device);
      const Clock::time_point last = graph->last_sampled(device);
      tenants.push_back({graph, watched, placed->gpu_bytes, placed->room,
                         last != Clock::time_point() && now - last < kActiveFor});
    }
    // A share that is about to come back would count as lost.
    if (retired_.empty()) balance(std::move(tenants), device, stop);
  }
  bool has_use = !retired_.empty();
  for (const auto& [graph, watched] : graphs) {
    for (DiskArray* each : graph->arrays().on_disk()) each->fit_cache();
    has_use |= lacks_room(*graph);
  }
  return has_use;
}

void Rebalancer::share_out(std::vector<Tenant>& tenants, std::uint64_t pool) {
  // The smallest come first, so that what they leave goes to the others.
  std::ranges::sort(tenants, {}, [](const Tenant& each) {
    return std::tuple(!each.is_active, each.watched->need, each.watched);
  });
  const auto give = [&](Tenant& tenant, std::uint64_t most) {
    const std::uint64_t more = std::min({most, pool, tenant.watched->need - tenant.share});
    tenant.share += more;
    pool -= more;
  };
  auto active = static_cast<std::size_t>(std::ranges::count(tenants, true, &Tenant::is_active));
  for (Tenant& each : tenants) give(each, each.is_active ? pool / active-- : each.used);
  for (Tenant& each : tenants) give(each, pool);
  // Hot rows need tables too, so a graph on disk can use more than its arrays' size.
  for (Tenant& each : tenants) {
    if (!each.is_active || each.graph->arrays().on_disk().empty()) continue;
    each.share += std::exchange(pool, 0);
  }
}

void Rebalancer::balance(std::vector<Tenant> tenants, std::size_t device,
                         const std::stop_token& stop) {
  const shm::Budget& budget = placer_.hardware().devices[device]->graph_budget();
  const auto unused = [&] { return budget.limit() - budget.used(); };
  std::uint64_t pool = unused();
  for (const Tenant& each : tenants) pool += each.used;
  share_out(tenants, pool);
  std::erase_if(tenants, [&](const Tenant& each) {
    const bool has_too_much = each.used > each.share + each.share / kSlack;
    if (has_too_much) move(*each.graph, device, each.share, stop);
    return has_too_much;
  });
  for (const Tenant& each : tenants) {
    const std::uint64_t room = std::min(each.share, each.used + unused());
    const bool comes_to_fit = room >= each.watched->need && each.offered < each.watched->need;
    if (comes_to_fit || room > each.offered + each.offered / kSlack || has_stale_rows(each, device))
      move(*each.graph, device, room, stop);
  }
}

bool Rebalancer::has_stale_rows(const Tenant& tenant, std::size_t device) {
  // With fewer reads than this for each hot row, the counts would be mostly chance.
  constexpr std::uint64_t kReadsARow = 4;
  const PlacementPtr placed = tenant.graph->placement(device);
  std::uint64_t reads = 0;
  std::uint64_t hot_rows = 0;
  for (const auto& [index, far] : placed->far) {
    if (far.counters.address == nullptr) continue;
    reads += far.source.counts->reads;
    hot_rows += placed->attributes[index].hot.count;
  }
  std::uint64_t& seen = tenant.watched->reads_seen[device];
  if (reads >= seen && reads - seen <= kReadsARow * hot_rows) return false;
  seen = reads;
  const std::lock_guard lock(tenant.graph->heat_mutex());
  collect_reads(*tenant.graph, *placer_.hardware().devices[device], *placed);
  return gain_from_other_rows(*tenant.graph, *placed) > kLeastGain;
}

// There is no room for the old rows and the new together, so jobs do without either meanwhile.
void Rebalancer::move(const BaseGraph& graph, std::size_t device, std::uint64_t room,
                      const std::stop_token& stop) {
  if (stop.stop_requested()) return;
  const std::lock_guard lock(graph.heat_mutex());
  Device& target = *placer_.hardware().devices[device];
  collect_reads(graph, target, *graph.placement(device));
  retire(graph.exchange_placement(device, placer_.place_bare(graph, device, room)), stop);
  retire(graph.exchange_placement(device, placer_.place(graph, device, room, stop)), stop);
  placer_.unpin_unused(graph);
  spdlog::debug("graph '{}' now has {} on {}", graph.name(),
                protocol::byte_size(graph.placement(device)->gpu_bytes), target.description().name);
}

// Frees the placement on this thread once its jobs have ended, since freeing GPU memory can wait.
void Rebalancer::retire(PlacementPtr placement, const std::stop_token& stop) {
  const Clock::time_point deadline = Clock::now() + 2s;
  while (placement.use_count() > 1 && Clock::now() < deadline && !stop.stop_requested())
    std::this_thread::sleep_for(1ms);
  if (placement.use_count() > 1) retired_.push_back(std::move(placement));
}

void RebalancerThread::watch(const BasePtr& graph) {
  if (!rebalancer_.watch(graph)) return;
  const std::lock_guard lock(mutex_);
  has_work_ = true;
  changed_.notify_one();
}

void RebalancerThread::serve(const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "hopd-placer");
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [this] { return has_work_; }) && !stop.stop_requested()) {
    has_work_ = false;
    lock.unlock();
    const auto start = Rebalancer::Clock::now();
    Rebalancer::Clock::duration pause = kBetweenTurns;
    bool has_use = true;
    try {
      has_use = rebalancer_.take_turn(start, stop);
    } catch (const std::exception& error) {
      spdlog::warn("graphs stay where they are for now: {}", protocol::printable(error.what()));
      pause = 60s;
    }
    pause = std::max(pause, kPauseFactor * (Rebalancer::Clock::now() - start));
    lock.lock();
    has_work_ |= has_use;
    changed_.wait_for(lock, stop, pause, [] { return false; });
  }
}

}  // namespace hopd::daemon
