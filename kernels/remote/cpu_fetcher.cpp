#include "kernels/remote/cpu_fetcher.h"

#include <array>

#include "kernels/cpu/prefetch.h"

namespace hopd::kernels {
namespace {

constexpr Position kRowsATile = 1024;

void look_up_rows(const LookupWork& work, Range tile) {
  const RowBuffer& buffer = work.buffer;
  std::array<std::uint64_t, kRowsATile> held{};
  for (Position i = 0; i < tile.count; ++i) {
    held[i] = work.book.held_row(buffer.ids[tile.begin + i]);
    if (held[i] == kNoRow) return;
  }
  for (std::uint32_t index = 0; index < work.attributes.size(); ++index) {
    const AttributeView attribute = work.attributes[index];
    gather_rows(tile.count, attribute.row_bytes,
                values_in(buffer, work.attributes.data(), index) +
                    std::size_t{tile.begin} * attribute.row_bytes,
                [&](std::size_t i) { return attribute.row(held[i]); });
  }
  std::fill_n(buffer.missing + tile.begin, tile.count, 0);
}

}  // namespace

// Calls visit(place, id, rank) for each id whose row is on another rank.
template <class Visit>
void CpuFetcher::for_each_id(const List& list, Visit visit) const {
  const Workspace& work = *list.work;
  const IdList ids = work.job->lists[list.number];
  const RowLocator book = work.fetched[list.number].book;
  for (Position at = 0, end = work.arranged.group(ids).count; at < end; ++at) {
    const std::uint64_t id = work.id_at(ids, at);
    if (const std::uint32_t rank = book.rank_to_ask(id); rank != book.part.rank)
      visit(at, id, rank);
  }
}

void CpuFetcher::route() {
  sampler_.run_queued_steps();
  num_lists_ = 0;
  for (Workspace& work : sampler_.burst()) {
    work.arrange();
    work.fetched.clear();
    for (const IdList ids : work.job->lists) {
      grow_to(lists_, num_lists_ + 1);
      List& list = lists_[num_lists_++];
      list.work = &work;
      list.number = work.fetched.size();
      list.demands.assign(work.job->graph->ranks(), 0);
      grow_to(list.places, work.arranged.group(ids).count);
      work.fetched.push_back({work.job->graph->row_locator(ids), list.places.data()});
    }
  }
  sampler_.pool().for_each(num_lists_, [&](std::size_t i) {
    List& list = lists_[i];
    for_each_id(list, [&](Position at, std::uint64_t /*id*/, std::uint32_t rank) {
      list.places[at] = list.demands[rank]++;
    });
  });
}

void CpuFetcher::pack(std::span<const RowBuffer> buffers) {
  sampler_.pool().for_each(num_lists_, [&](std::size_t i) {
    List& list = lists_[i];
    const std::span own = buffers.subspan(i * list.demands.size(), list.demands.size());
    list.buffers.assign(own.begin(), own.end());
    list.work->fetched[list.number].buffers = list.buffers.data();
    for_each_id(list, [&](Position at, std::uint64_t id, std::uint32_t rank) {
      if (own[rank].ids != nullptr) own[rank].ids[list.places[at]] = id;
    });
  });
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
  for (const List& list : std::span(lists_).first(num_lists_)) {
    for (std::uint32_t rank = 0; rank < list.buffers.size(); ++rank) {
      const std::span missing(list.buffers[rank].missing, list.buffers[rank].rows);
      if (std::ranges::count(missing, 0) != std::ssize(missing)) list.work->failed_rank = rank;
    }
  }
}

}  // namespace hopd::kernels
