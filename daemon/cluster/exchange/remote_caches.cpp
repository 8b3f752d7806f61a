#include "daemon/cluster/exchange/remote_caches.h"

#include <algorithm>
#include <utility>

namespace hopd::daemon {
namespace {

constexpr std::uint32_t kIdleBursts = 64;

// The size of a cache with a slot for every row.
double bytes_for_all(const kernels::PoolPlan& pool) {
  std::uint64_t slot_bytes = sizeof(kernels::CacheSlot);
  for (const kernels::AttributeView& each : pool.attributes) slot_bytes += each.stored_bytes;
  return static_cast<double>(pool.num_ids() * slot_bytes);
}

}  // namespace

RemoteCaches::Memory RemoteCaches::assign(kernels::Router& router,
                                          std::span<kernels::PoolPlan> pools) {
  if (pools.empty()) return {};
  if (bursts_to_sit_out_ > 0) {
    --bursts_to_sit_out_;
    return {};
  }
  if (++burst_ == kernels::RemoteCache::kMostBursts) {
    clear();
    burst_ = 1;
  }
  std::erase_if(caches_,
                [&](const auto& each) { return burst_ - each.second.last_burst > kIdleBursts; });
  std::vector<std::pair<Cache*, kernels::PoolPlan*>> users;
  double wanted = 0;
  for (kernels::PoolPlan& pool : pools) {
    if (pool.list.of_edges || pool.graph->types.front().part.replicas == pool.graph->ranks())
      continue;
    Key key{pool.graph->version(), pool.list.owner, {}};
    for (const kernels::AttributeView& each : pool.attributes)
      std::get<2>(key).push_back(each.index);
    Cache& cache = caches_[key];
    // A version that only one burst reads needs no cache, and two pools cannot both bid for one.
    const std::uint32_t last_burst = std::exchange(cache.last_burst, burst_);
    if (last_burst == 0 || last_burst == burst_) continue;
    users.emplace_back(&cache, &pool);
    if (!cache.memory) wanted += bytes_for_all(pool);
  }
  auto room = static_cast<double>(most_bytes_);
  for (const auto& [key, cache] : caches_) room -= static_cast<double>(cache.bytes);
  // A cache never grows, so it waits for more than scraps.
  const bool has_room = room >= std::min(wanted, static_cast<double>(most_bytes_) / 8);
  Memory used;
  for (const auto& [cache, pool] : users) {
    if (!cache->memory && has_room && wanted > 0)
      allocate(router, *cache, *pool, std::min(room / wanted, 1.0));
    pool->cache = cache->view;
    pool->cache.burst = burst_;
    used.push_back(cache->memory);
  }
  return used;
}

void RemoteCaches::give_way() {
  clear();
  bursts_to_sit_out_ = kIdleBursts;
}

void RemoteCaches::allocate(kernels::Router& router, Cache& cache, const kernels::PoolPlan& pool,
                            double share) {
  const auto slots = static_cast<kernels::Position>(static_cast<double>(pool.num_ids()) * share);
  if (slots == 0) return;
  const std::uint64_t index_bytes = kernels::round_up(slots * sizeof(kernels::CacheSlot), 16UL);
  std::uint64_t bytes = index_bytes;
  for (const kernels::AttributeView& each : pool.attributes)
    bytes += kernels::attribute_bytes_in_buffer(slots, each.stored_bytes);
  try {
    cache.memory = router.allocate(bytes);
  } catch (const std::bad_alloc&) {
    return;
  }
  cache.bytes = bytes;
  router.blank({cache.memory.get(), index_bytes});
  cache.view = {reinterpret_cast<kernels::CacheSlot*>(cache.memory.get()),
                {.values = cache.memory.get() + index_bytes, .rows = slots}};
}

}  // namespace hopd::daemon
