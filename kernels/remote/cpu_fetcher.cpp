#include "kernels/remote/cpu_fetcher.h"

#include <array>

#include "kernels/cpu/prefetch.h"

namespace hopd::kernels {
namespace {

constexpr Position kRowsATile = 1024;
constexpr Position kIdsATile = 8192;

void look_up_rows(const LookupWork& work, Range tile) {
  const RowBuffer& buffer = work.buffer;
  std::array<std::uint64_t, kRowsATile> held{};
  for (Position i = 0; i < tile.count; ++i) {
    held[i] = work.book.held_row(buffer.ids[tile.begin + i]);
    if (held[i] == kNoRow) return;
  }
  for (std::uint32_t index = 0; index < work.attributes.size(); ++index) {
    const AttributeView attribute = work.attributes[index];
    gather_rows(tile.count, attribute.stored_bytes,
                values_in(buffer, work.attributes.data(), index) +
                    std::size_t{tile.begin} * attribute.stored_bytes,
                [&](std::size_t i) { return attribute.row(held[i]); });
  }
  std::fill_n(buffer.missing + tile.begin, tile.count, 0);
}

constexpr auto kPrefetchToNote = [](const RowPool& pool, std::uint64_t id, Position /*place*/) {
  if (pool.cache.slots != nullptr) __builtin_prefetch(pool.cache.slots + pool.cache.slot_of(id));
  __builtin_prefetch(pool.table + pool.first_entry_for(id));
};

constexpr auto kPrefetchToCheck = [](const RowPool& pool, std::uint64_t /*id*/, Position noted) {
  if (noted != kCached) __builtin_prefetch(pool.table + noted);
};

}  // namespace

// For each id whose row is on another rank, calls prefetch(pool, id, place), and later `visit`
// alike.
template <class Prefetch, class Visit>
void CpuFetcher::for_each_remote_id(const IdTile& tile, Prefetch prefetch, Visit visit) {
  const FetchedRows rows = tile.work->fetched[tile.list];
  const IdList list = tile.work->job->lists[tile.list];
  std::vector<std::pair<std::uint64_t, Position*>> remote(tile.ids.count);
  std::size_t count = 0;
  for (Position at = tile.ids.begin; at < tile.ids.begin + tile.ids.count; ++at) {
    remote[count] = {tile.work->id_at(list, at), rows.places + at};
    count += rows.pool.book.held_row(remote[count].first) == kNoRow ? 1 : 0;
  }
  for_each_prefetched(
      count, kRowsAhead,
      [&](std::size_t i) { prefetch(rows.pool, remote[i].first, *remote[i].second); },
      [&](std::size_t i) { visit(rows.pool, remote[i].first, *remote[i].second); });
}

// Calls visit(pool's number, entry) for every entry, on all threads.
template <class Visit>
void CpuFetcher::for_each_entry(Visit visit) {
  sampler_.pool().for_each(entry_tiles_.size(), [&](std::size_t i) {
    const auto [pool, entries] = entry_tiles_[i];
    for (Position at = 0; at < entries.count; ++at) visit(pool, entries.begin + at);
  });
}

void CpuFetcher::lay_out(std::size_t pool, std::size_t& lists) {
  const PoolPlan& plan = plans_[pool];
  const auto count_of = [&](std::size_t job) {
    return sampler_.burst()[job].arranged.group(plan.list).count;
  };
  std::uint64_t reads = 0;
  for (const PoolPlan::Member member : plan.members) reads += count_of(member.job);
  const Position size = table_size_for(std::min(reads, plan.num_ids()));
  Pool& own = pools_[pool];
  grow_to(own.table, size);
  own.demands.assign(plan.graph->ranks(), 0);
  own.buffers.assign(plan.graph->ranks(), {});
  own.view = {plan.graph->row_locator(plan.list), own.table.data(), size, own.buffers.data(),
              plan.cache};
  for (Position done = 0; done < size; done += kIdsATile)
    entry_tiles_.push_back({pool, {done, std::min(kIdsATile, size - done)}});
  for (const auto [job, list] : plan.members) {
    Workspace& work = sampler_.burst()[job];
    grow_to(places_, ++lists);
    grow_to(places_[lists - 1], count_of(job));
    work.fetched[list] = {own.view, places_[lists - 1].data()};
    for (Position done = 0; done < count_of(job); done += kIdsATile)
      id_tiles_.push_back({&work, list, {done, std::min(kIdsATile, count_of(job) - done)}});
  }
}

// The tile counts first, so that it takes its places from each rank's total at one go.
void CpuFetcher::deal(const EntryTile& tile) {
  Pool& pool = pools_[tile.pool];
  std::array<std::uint32_t, kIdsATile> ranks;  // NOLINT(*-member-init): it is written first.
  std::array<Position, kMaxRanks> places{};
  for (Position i = 0; i < tile.entries.count; ++i) {
    ranks[i] = pool.view.rank_to_ask(tile.entries.begin + i);
    if (ranks[i] != kNone) ++places[ranks[i]];
  }
  for (std::size_t rank = 0; rank < pool.demands.size(); ++rank)
    places[rank] = atomic_add(pool.demands[rank], places[rank]);
  for (Position i = 0; i < tile.entries.count; ++i) {
    if (ranks[i] != kNone) pool.table[tile.entries.begin + i].place = places[ranks[i]]++;
  }
}

void CpuFetcher::route() {
  sampler_.run_queued_steps();
  for (Workspace& work : sampler_.burst()) {
    work.arrange();
    work.fetched.resize(work.job->lists.size());
  }
  entry_tiles_.clear();
  id_tiles_.clear();
  grow_to(pools_, plans_.size());
  for (std::size_t pool = 0, lists = 0; pool < plans_.size(); ++pool) lay_out(pool, lists);
  for_each_entry([&](std::size_t pool, Position entry) {
    pools_[pool].table[entry] = {kNoRow, kNone, kNone};
  });
  sampler_.pool().for_each(id_tiles_.size(), [&](std::size_t i) {
    for_each_remote_id(
        id_tiles_[i], kPrefetchToNote,
        [](const RowPool& pool, std::uint64_t id, Position& place) { place = pool.note(id); });
  });
  sampler_.pool().for_each(entry_tiles_.size(), [&](std::size_t i) { deal(entry_tiles_[i]); });
}

void CpuFetcher::pack(std::span<const RowBuffer> buffers) {
  for (std::size_t pool = 0; pool < plans_.size(); ++pool) {
    std::vector<RowBuffer>& own = pools_[pool].buffers;
    std::ranges::copy(buffers.subspan(pool * own.size(), own.size()), own.begin());
  }
  for_each_entry([&](std::size_t pool, Position entry) { pools_[pool].view.pack(entry); });
}

void CpuFetcher::plan_lookups(std::span<const LookupWork> all_work) {
  tiles_.clear();
  work_.assign(all_work.begin(), all_work.end());
  std::vector<Tile> tiles;
  for (const LookupWork& work : work_) {
    for (Position done = 0; done < work.buffer.rows; done += kRowsATile) {
      tiles.push_back({&work, {done, std::min(kRowsATile, work.buffer.rows - done)}});
    }
  }
  tiles_ = std::move(tiles);
}

void CpuFetcher::look_up() {
  sampler_.pool().for_each(tiles_.size(),
                           [&](std::size_t i) { look_up_rows(*tiles_[i].work, tiles_[i].rows); });
}

void CpuFetcher::check() {
  std::vector<std::uint32_t> failed(id_tiles_.size(), kNone);
  sampler_.pool().for_each(id_tiles_.size(), [&](std::size_t i) {
    for_each_remote_id(id_tiles_[i], kPrefetchToCheck,
                       [&](const RowPool& pool, std::uint64_t id, Position& place) {
                         if (const std::uint32_t rank = pool.check(id, place); rank != kNone)
                           failed[i] = rank;
                       });
  });
  for (std::size_t i = 0; i < failed.size(); ++i) {
    if (failed[i] != kNone) id_tiles_[i].work->failed_rank = failed[i];
  }
}

void CpuFetcher::keep() {
  for_each_entry([&](std::size_t pool, Position entry) {
    if (plans_[pool].cache.slots != nullptr) pools_[pool].view.bid(entry);
  });
  for_each_entry([&](std::size_t pool, Position entry) {
    const std::vector<AttributeView>& attributes = plans_[pool].attributes;
    if (plans_[pool].cache.slots != nullptr)
      pools_[pool].view.keep(entry, attributes.data(),
                             static_cast<std::uint32_t>(attributes.size()));
  });
}

}  // namespace hopd::kernels
