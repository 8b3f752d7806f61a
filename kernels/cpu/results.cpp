#include "kernels/cpu/steps.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include <algorithm>

#include "kernels/cpu/gather.h"

namespace hopd::kernels {
namespace {

// A thread writes so many elements of each of a job's arrays at a time.
constexpr Position kResultTile = 1 << 14;

// Calls write(at, origin) for each run of the nodes or edges in the tile at `begin`.
template <class Write>
void for_each_run(const Arrangement& arranged, bool of_edges, Position begin, Write write) {
  const Position total = of_edges ? arranged.total().edge_end : arranged.total().node_end;
  const Position end = std::min(total, begin + kResultTile);
  for (Position at = begin; at < end;) {
    Origin origin = arranged.origin(of_edges, at);
    origin.scratch.count = std::min(origin.scratch.count, end - at);
    write(at, origin);
    at += origin.scratch.count;
  }
}

// Uses non-temporal stores where it can: a result is read by another core, and an ordinary write
// would first fetch the line that it replaces.
template <class Id>
void copy_widened(const Id* from, std::size_t count, std::int64_t* to) {
  std::size_t done = 0;
#ifdef __SSE2__
  constexpr std::size_t kLine = kCacheLine / sizeof(*to);
  constexpr std::size_t kLinesAhead = 32;
  done = std::min(count, -reinterpret_cast<std::uintptr_t>(to) / sizeof(*to) % kLine);
  std::copy_n(from, done, to);
  const std::size_t lines = (count - done) / kLine;
  // The hardware's own prefetching stops at the end of each page.
  const auto prefetch = [=](std::size_t line) { __builtin_prefetch(from + done + line * kLine); };
  for_each_prefetched(lines, kLinesAhead, prefetch, [=](std::size_t line) {
    for (std::size_t i = done + line * kLine, end = i + kLine; i < end; i += 2) {
      _mm_stream_si128(reinterpret_cast<__m128i*>(to + i), _mm_set_epi64x(from[i + 1], from[i]));
    }
  });
  _mm_sfence();
  done += lines * kLine;
#endif
  std::copy(from + done, from + count, to + done);
}

void write_ids(const Workspace& work, ResultLayout layout, std::int64_t* result, Position begin) {
  const Arrangement& arranged = work.arranged;
  const auto widen = [&](const auto& values, Range from, std::uint64_t to) {
    copy_widened(values.data() + from.begin, from.count, result + to);
  };
  const auto widen_ends = [&](const std::vector<Position>& ends, Range from, std::uint64_t to) {
    if (work.job->graph->types.size() == 1) return widen(ends, from, to);
    std::ranges::transform(std::span(ends).subspan(from.begin, from.count), result + to,
                           [arranged](Position node) { return arranged.position_in_type(node); });
  };
  for_each_run(arranged, false, begin, [&](Position at, Origin origin) {
    widen(work.nodes, origin.scratch, layout.node + at);
    if (work.job->disjoint) widen(work.trees, origin.scratch, layout.batch + at);
  });
  for_each_run(arranged, true, begin, [&](Position at, Origin origin) {
    const Position index = at - origin.group.begin;
    widen_ends(work.sources, origin.scratch, ResultLayout::row(origin.group) + index);
    widen_ends(work.targets, origin.scratch, ResultLayout::col(origin.group) + index);
    if (work.job->edge_ids) widen(work.edge_ids, origin.scratch, layout.edge + at);
  });
}

void write_attributes(const Workspace& work, ResultLayout layout, std::int64_t* result,
                      Position begin) {
  const std::vector<AttributeView>& attributes = work.job->attributes;
  for (std::uint32_t i = 0; i < attributes.size(); ++i) {
    const AttributeView attribute = attributes[i];
    const Position rows = work.arranged.group(attribute.list).count;
    if (begin >= rows) continue;
    auto* const to = reinterpret_cast<std::byte*>(
        result + attribute_start(layout, work.arranged, attributes.data(), i));
    gather_attribute(attribute, std::min(kResultTile, rows - begin),
                     to + std::size_t{begin} * attribute.row_bytes, [&](std::size_t row) {
                       return work.row_at(i, static_cast<Position>(begin + row));
                     });
  }
}

}  // namespace

void write_result(Workspace& work, Result result, ThreadPool& pool) {
  work.arrange();
  if (result_size(*work.job, work.arranged) > result.size()) return;
  const Progress total = work.progress.back();
  const ResultLayout layout = result_layout(total, work.job->extras());
  const Position tiles = divide_up(std::max(total.node_end, total.edge_end), kResultTile);
  pool.for_each(tiles, [&](std::size_t tile) {
    const auto begin = static_cast<Position>(tile * kResultTile);
    write_ids(work, layout, result.data(), begin);
    write_attributes(work, layout, result.data(), begin);
  });
}

}  // namespace hopd::kernels
