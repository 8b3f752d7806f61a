#include "kernels/cpu/cpu_fetcher.h"

#include <array>

#include "kernels/cpu/gather.h"

namespace hopd::kernels {
namespace {

constexpr Position kRowsATile = 1024;

void look_up_rows(const RowOrder& order, Rows tile) {
  const RowParcel& parcel = order.parcel;
  std::array<std::uint64_t, kRowsATile> held{};
  for (Position i = 0; i < tile.count; ++i) {
    held[i] = order.book.held_row(parcel.ids[tile.begin + i]);
    if (held[i] == kNoRow) return;
  }
  for (std::uint32_t index = 0; index < order.tables.size(); ++index) {
    const TableView table = order.tables[index];
    gather_rows(
        tile.count, table.row_bytes,
        values_in(parcel, order.tables.data(), index) + std::size_t{tile.begin} * table.row_bytes,
        [&](std::size_t i) { return table.row(held[i]); });
  }
  std::fill_n(parcel.missing + tile.begin, tile.count, 0);
}

}  // namespace

// Calls step(work, list, rows), with the list's FetchedRows.
template <class Step>
void CpuFetcher::for_each_list(Step step) {
  const std::span<Workspace> burst = sampler_.burst();
  sampler_.pool().for_each(burst.size(), [&](std::size_t job) {
    for (std::size_t kind = 0; kind < kIdLists; ++kind) {
      step(burst[job], lists_[job * kIdLists + kind], burst[job].fetched[kind]);
    }
  });
}

void CpuFetcher::route() {
  grow_to(lists_, sampler_.burst().size() * kIdLists);
  for (Workspace& work : sampler_.burst()) {
    work.fetched = {FetchedRows{work.job->row_book(false)}, {work.job->row_book(true)}};
  }
  for_each_list([](const Workspace& work, List& list, FetchedRows& rows) {
    const RowBook& book = rows.book;
    const Progress total = work.progress.back();
    list.size = book.of_edges ? total.edge_end : total.node_end;
    if (!work.job->gathers(book.of_edges)) list.size = 0;
    list.demands.assign(book.part.ranks, 0);
    grow_to(list.places, list.size);
    rows.places = list.places.data();
    for (Position at = 0; at < list.size; ++at) {
      const std::uint32_t rank = book.rank_to_ask(work.id_at(book.of_edges, at));
      if (rank != book.part.rank) list.places[at] = list.demands[rank]++;
    }
  });
}

void CpuFetcher::pack(std::span<const RowParcel> parcels) {
  for_each_list([&](const Workspace& work, List& list, FetchedRows& rows) {
    const RowBook& book = rows.book;
    const std::span own =
        parcels.subspan((&list - lists_.data()) * book.part.ranks, book.part.ranks);
    list.parcels.assign(own.begin(), own.end());
    rows.parcels = list.parcels.data();
    for (Position at = 0; at < list.size; ++at) {
      const std::uint64_t id = work.id_at(book.of_edges, at);
      if (std::uint64_t* const ids = own[book.rank_to_ask(id)].ids) ids[list.places[at]] = id;
    }
  });
}

void CpuFetcher::plan_lookups(std::span<const RowOrder> orders) {
  tiles_.clear();
  orders_.assign(orders.begin(), orders.end());
  std::vector<Tile> tiles;
  for (const RowOrder& order : orders_) {
    for (Position done = 0; done < order.parcel.rows; done += kRowsATile) {
      tiles.push_back({&order, {done, std::min(kRowsATile, order.parcel.rows - done)}});
    }
  }
  tiles_ = std::move(tiles);
}

void CpuFetcher::look_up() {
  sampler_.pool().for_each(tiles_.size(),
                           [&](std::size_t i) { look_up_rows(*tiles_[i].order, tiles_[i].rows); });
}

void CpuFetcher::check() {
  for_each_list([](Workspace& work, const List& list, const FetchedRows& /*rows*/) {
    for (std::uint32_t rank = 0; rank < list.parcels.size(); ++rank) {
      const std::span missing(list.parcels[rank].missing, list.parcels[rank].rows);
      if (std::ranges::count(missing, 0) != std::ssize(missing)) work.failed_rank = rank;
    }
  });
}

}  // namespace hopd::kernels
