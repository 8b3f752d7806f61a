#include "kernels/cpu/cpu_sampler.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "kernels/cpu/gather.h"
#include "kernels/cpu/row_picker.h"

namespace hopd::kernels {
namespace {

constexpr Position kTileRows = 1024;
constexpr Position kPrefetchRows = 16;
constexpr std::size_t kEmitTile = 1 << 14;

// Some rows of one job's frontier: what a thread takes at a time.
struct Tile {
  Workspace* work;
  Rows rows;
  std::uint64_t edges = 0;
  std::uint64_t scores = 0;
  std::uint64_t first_edge = 0;
};

void count_edges(Tile& tile, std::size_t hop) {
  const Job& job = *tile.work->job;
  const PickRule rule = job.hops[hop].rule;
  // Summed apart from the tile, which shares a cache line with another thread's.
  std::uint64_t edges = 0;
  std::uint64_t scores = 0;
  for (Position i = 0; i < tile.rows.count; ++i) {
    const ColumnOffset degree = tile.work->column_of(tile.rows.begin + i, rule).degree;
    const RowPlan plan = plan_row(rule, degree);
    edges += plan.count;
    scores += scores_for(plan, degree);
  }
  tile.edges = edges;
  tile.scores = scores;
}

// Draws a few rows ahead of reading them, so that their cache misses overlap.
void pick_edges(const Tile& tile, std::size_t hop) {
  Workspace& work = *tile.work;
  const Job& job = *work.job;
  const CscView graph = job.graph;
  const PickRule rule = job.hops[hop].rule;
  const RandomKey key = hop_key(job.seed, static_cast<std::uint32_t>(hop), 0);
  std::uint32_t* const sources = work.sources.data();
  RowPicker picker;

  struct Drawn {
    EdgeOffset column_begin;
    std::uint64_t edge_end;
  };
  std::array<Drawn, kTileRows> drawn;  // NOLINT(*-member-init): written before it is read.
  std::uint64_t draw_edge = tile.first_edge;
  const auto draw = [&](Position i) {
    const Position position = tile.rows.begin + i;
    const Column column = work.column_of(position, rule);
    const RowPlan plan = plan_row(rule, column.degree);
    ColumnOffset* const picks = sources + draw_edge;
    picker.pick(plan, {graph, rule.strategy, key_for(rule.strategy, key, position), column}, picks);
    for (std::uint32_t j = 0; j < std::min(plan.count, kMaxFloydFanout); ++j) {
      __builtin_prefetch(graph.sources + column.begin + picks[j]);
    }
    draw_edge += plan.count;
    drawn[i] = {column.begin, draw_edge};
  };

  std::uint64_t edge = tile.first_edge;
  const auto read = [&](Position i) {
    for (; edge < drawn[i].edge_end; ++edge) {
      const EdgeOffset entry = drawn[i].column_begin + sources[edge];
      sources[edge] = is_gap(graph, rule.strategy, entry) ? kNone : graph.sources[entry];
      work.targets[edge] = tile.rows.begin + i;
      if (job.edge_ids) work.edge_ids[edge] = graph.edge_id(entry);
    }
  };

  for (Position i = 0; i < tile.rows.count + kPrefetchRows; ++i) {
    if (i + kPrefetchRows < tile.rows.count) {
      __builtin_prefetch(graph.offsets + work.nodes[tile.rows.begin + i + kPrefetchRows]);
    }
    if (i < tile.rows.count) draw(i);
    if (i >= kPrefetchRows) read(i - kPrefetchRows);
  }
}

// Returns the end of the edges that remain.
Position close_gaps(Workspace& work, Position begin, Position end) {
  const std::vector<std::uint64_t>& pairs = work.job->excluded;
  const Excluded excluded{pairs.data(), static_cast<std::uint32_t>(pairs.size())};
  Position kept = begin;
  for (Position edge = begin; edge < end; ++edge) {
    const NodeId source = work.sources[edge];
    if (source == kNone ||
        (!pairs.empty() && excluded.has(source, work.nodes[work.targets[edge]]))) {
      continue;
    }
    work.sources[kept] = source;
    work.targets[kept] = work.targets[edge];
    if (work.job->edge_ids) work.edge_ids[kept] = work.edge_ids[edge];
    ++kept;
  }
  return kept;
}

void merge_job(Workspace& work, std::size_t hop) {
  const Job& job = *work.job;
  const Position begin = work.progress[hop].edge_end;
  Progress& after = work.progress[hop + 1];
  Position end = begin + static_cast<Position>(work.fits(hop) ? after.edges_wanted : 0);
  const auto ids = [&] { return std::span(work.sources).subspan(begin, end - begin); };
  if (job.induced && end > begin) {
    work.numbering.reset(work.nodes, 0, job.graph.num_nodes);
    work.numbering.look_up(ids());
  }
  if (job.may_have_gaps()) end = close_gaps(work, begin, end);
  if (job.disjoint && end > begin) {
    work.tree_numbering.number(ids(), work.targets.data() + begin, work.nodes, work.trees);
  } else if (!job.induced && end > begin) {
    work.numbering.reset(work.nodes, end - begin, job.graph.num_nodes);
    work.numbering.number(ids(), work.nodes);
  }
  after.node_end = static_cast<Position>(work.nodes.size());
  after.edge_end = end;
}

// Writes elements [begin, begin + kEmitTile) of each of a job's arrays.
void emit_tile(const Workspace& work, std::int64_t* result, std::size_t begin) {
  const Progress& total = work.progress.back();
  const ResultLayout layout = work.layout();
  const auto widen = [&](const auto& values, std::size_t size, std::uint64_t at) {
    if (begin >= size) return;
    std::copy_n(values.data() + begin, std::min(kEmitTile, size - begin), result + at + begin);
  };
  widen(work.sources, total.edge_end, layout.row);
  widen(work.targets, total.edge_end, layout.col);
  if (work.job->edge_ids) widen(work.edge_ids, total.edge_end, layout.edge);
  if (work.job->disjoint) widen(work.trees, total.node_end, layout.batch);
  widen(work.nodes, total.node_end, layout.node);

  const std::vector<TableView>& tables = work.job->tables;
  for (std::uint32_t i = 0; i < tables.size(); ++i) {
    const TableView table = tables[i];
    if (begin >= table.rows_in(total)) continue;
    const std::size_t count = std::min(kEmitTile, table.rows_in(total) - begin);
    auto* const to =
        reinterpret_cast<std::byte*>(result + table_start(layout, total, tables.data(), i)) +
        begin * table.row_bytes;
    const FetchedRows& fetched = work.fetched[table.of_edges ? 1 : 0];
    gather_rows(count, table.row_bytes, to, [&](std::size_t row) {
      const auto at = static_cast<Position>(begin + row);
      const std::uint64_t id = work.id_at(table.of_edges, at);
      return work.job->part != nullptr ? fetched.row(tables.data(), i, at, id) : table.row(id);
    });
  }
}

std::vector<Tile> frontier_tiles(std::span<Workspace> burst, std::size_t hop) {
  std::vector<Tile> tiles;
  for (Workspace& work : burst) {
    if (!work.has(hop)) continue;
    const Rows rows = work.frontier(hop);
    for (Position done = 0; done < rows.count; done += kTileRows) {
      tiles.push_back({&work, {rows.begin + done, std::min(kTileRows, rows.count - done)}});
    }
  }
  return tiles;
}

}  // namespace

void CpuSampler::begin(std::span<const Job* const> jobs) {
  grow_to(workspaces_, jobs.size());
  burst_ = std::span(workspaces_).first(jobs.size());
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    Workspace& work = burst_[i];
    work.job = jobs[i];
    work.failed_rank.reset();
    work.nodes = jobs[i]->seeds;
    work.trees.resize(jobs[i]->disjoint ? work.nodes.size() : 0);
    std::iota(work.trees.begin(), work.trees.end(), 0);
    work.progress.assign(jobs[i]->hops.size() + 1, {});
    work.progress[0].node_end = static_cast<Position>(work.nodes.size());
  }
}

void CpuSampler::expand(std::size_t hop) {
  std::vector<Tile> tiles = frontier_tiles(burst_, hop);
  pool_.for_each(tiles.size(), [&](std::size_t i) { count_edges(tiles[i], hop); });
  for (Tile& tile : tiles) {
    Outcome& progress = tile.work->progress;
    tile.first_edge = progress[hop].edge_end + progress[hop + 1].edges_wanted;
    progress[hop + 1].edges_wanted += tile.edges;
    progress[hop + 1].scores_wanted += tile.scores;
  }
  std::erase_if(tiles, [&](const Tile& tile) { return !tile.work->fits(hop); });
  for (const Tile& tile : tiles) tile.work->make_room_for(hop);
  pool_.for_each(tiles.size(), [&](std::size_t i) { pick_edges(tiles[i], hop); });
}

void CpuSampler::merge(std::size_t hop) {
  pool_.for_each(burst_.size(), [&](std::size_t i) {
    if (burst_[i].has(hop)) merge_job(burst_[i], hop);
  });
}

std::vector<Outcome> CpuSampler::emit(std::span<const Result> results) {
  std::vector<Outcome> outcomes;
  std::vector<std::pair<std::size_t, std::size_t>> tiles;
  for (std::size_t i = 0; i < burst_.size(); ++i) {
    outcomes.push_back(burst_[i].progress);
    const Progress& total = burst_[i].progress.back();
    if (burst_[i].job->result_size(total) > results[i].size()) continue;
    const std::size_t longest = std::max(total.node_end, total.edge_end);
    for (std::size_t begin = 0; begin < longest; begin += kEmitTile) tiles.emplace_back(i, begin);
  }
  pool_.for_each(tiles.size(), [&](std::size_t i) {
    const auto [job, begin] = tiles[i];
    emit_tile(burst_[job], results[job].data(), begin);
  });
  return outcomes;
}

void CpuSampler::trim() {
  burst_ = {};
  workspaces_.clear();
}

}  // namespace hopd::kernels
