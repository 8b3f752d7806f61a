#include <algorithm>
#include <numeric>

#include "kernels/cpu/gather.h"
#include "kernels/cpu/steps.h"

namespace hopd::kernels {
namespace {

// A thread writes so many rows of features or attributes at a time.
constexpr Position kBlockTile = 2048;

// Where each of `count` keys would begin in sorted order, and then their end.
std::vector<Position> offsets_of(std::span<const Position> keys, Position count) {
  std::vector<Position> offsets(count + std::size_t{1});
  for (const Position key : keys) ++offsets[key + 1];
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  return offsets;
}

// Never reads the result, which the client may be writing to.
class BlockWriter {
 public:
  BlockWriter(const Workspace& work, const BlockRequest& request, Result result)
      : work_(work),
        request_(request),
        plan_(*work.job, request),
        layout_(plan_.place(work.arranged)),
        result_(std::as_writable_bytes(result)) {}

  void write(ThreadPool& pool) {
    if (*layout_.bytes > result_.size()) return;
    list_edges();
    offsets_.resize(layout_.relations);
    pool.for_each(plan_.arrays.size(), [&](std::size_t i) { write_numbers(plan_.arrays[i]); });
    for (std::uint32_t i = 0; i < plan_.arrays.size(); ++i) {
      const BlockArray& array = plan_.arrays[i];
      const bool is_features = array.part == BlockPart::features;
      if (!is_features && array.part != BlockPart::node_rows && array.part != BlockPart::edge_rows)
        continue;
      const Position count = plan_.extents[array.extent].count;
      pool.for_each(divide_up(count, kBlockTile), [&](std::size_t tile) {
        const auto begin = static_cast<Position>(tile * kBlockTile);
        const Range rows{begin, std::min(kBlockTile, count - begin)};
        if (!work_.is_abandoned())
          is_features ? write_features(i, rows) : write_attribute(array, rows);
      });
      std::fill(row_of(array, count), row_of(array, array.rows(layout_.extents)), std::byte{});
    }
  }

 private:
  std::byte* row_of(const BlockArray& array, Position row) const {
    return result_.data() + array.place + std::size_t{row} * array.row_bytes;
  }

  // Lists the edges by relation, with each end as a position within its node type.
  void list_edges() {
    const Arrangement& arranged = work_.arranged;
    sources_.resize(arranged.total().edge_end);
    targets_.resize(sources_.size());
    for (Position at = 0; at < sources_.size();) {
      const Range run = arranged.origin(true, at).scratch;
      for (Position edge = run.begin; edge < run.begin + run.count; ++edge, ++at) {
        sources_[at] = arranged.position_in_type(work_.sources[edge]);
        targets_[at] = arranged.position_in_type(work_.targets[edge]);
      }
    }
  }

  std::span<const Position> ends_of(const std::vector<Position>& ends,
                                    const BlockArray& array) const {
    const Extent edges = layout_.edges_of(array);
    return std::span(ends).subspan(edges.begin, edges.count);
  }

  template <class T, class ValueAt>
  void fill(const BlockArray& array, ValueAt value_at, T padding = 0) const {
    T* const to = reinterpret_cast<T*>(row_of(array, 0));
    const Position count = plan_.extents[array.extent].count;
    for (Position i = 0; i < count; ++i) to[i] = value_at(i);
    std::fill(to + count, to + array.rows(layout_.extents), padding);
  }

  std::vector<Position> write_offsets(const BlockArray& array,
                                      const std::vector<Position>& ends) const {
    std::vector<Position> offsets =
        offsets_of(ends_of(ends, array), plan_.extents[array.extent].count);
    fill(array, [&](Position i) { return offsets[i]; }, offsets.back());
    return offsets;
  }

  // `array` is the transposed offsets, and the transposed targets and edges follow it in the plan.
  void write_transpose(const BlockArray* array) const {
    std::vector<Position> next = write_offsets(*array, sources_);
    const std::span sources = ends_of(sources_, *array);
    std::vector<Position> edges(sources.size());
    for (Position edge = 0; edge < sources.size(); ++edge) edges[next[sources[edge]]++] = edge;
    fill<Position>(array[1], [&, targets = ends_of(targets_, *array)](Position i) {
      return targets[edges[i]];
    });
    fill<Position>(array[2], [&](Position i) { return edges[i]; });
  }

  void write_numbers(const BlockArray& array) {
    const IdList list{array.part == BlockPart::edge, static_cast<std::uint16_t>(array.owner)};
    const auto id_at = [&](Position i) {
      return work_.id_at(list, first_in_list(array, list) + i);
    };
    switch (array.part) {
      case BlockPart::node:
        return fill<std::uint64_t>(array, id_at,
                                   plan_.extents[array.extent].count > 0 ? id_at(0) : 0);
      case BlockPart::edge:
        return fill<std::uint64_t>(array, id_at);
      case BlockPart::tree:
        return fill<std::uint64_t>(
            array, [&](Position i) { return work_.trees[work_.arranged.scratch_place(list, i)]; });
      case BlockPart::offsets:
        if (auto offsets = write_offsets(array, targets_); array.hop + 1 == layout_.hops)
          offsets_[array.owner] = std::move(offsets);
        return;
      case BlockPart::sources:
        return fill<Position>(
            array, [sources = ends_of(sources_, array)](Position i) { return sources[i]; });
      case BlockPart::transposed_offsets:
        return write_transpose(&array);
      default:
        return;
    }
  }

  Position first_in_list(const BlockArray& array, IdList list) const {
    return list.of_edges ? layout_.edges_of(array).begin - work_.arranged.group(list).begin : 0;
  }

  void write_attribute(const BlockArray& array, Range rows) const {
    const AttributeView& attribute = work_.attributes[array.index];
    const Position first = first_in_list(array, attribute.list) + rows.begin;
    gather_attribute(attribute, rows.count, row_of(array, rows.begin), [&](std::size_t i) {
      return work_.row_at(array.index, static_cast<Position>(first + i));
    });
  }

  void write_features(std::uint32_t array, Range rows) const {
    for (const FeatureColumns& columns : plan_.columns) {
      if (columns.array != array) continue;
      with_stored_type(columns.stored,
                       [&](auto stored) { write_columns<decltype(stored)>(columns, rows); });
    }
  }

  // A node's own features are the aggregate of itself alone.
  template <class Stored>
  void write_columns(const FeatureColumns& columns, Range rows) const {
    const bool is_own = columns.relation == kNone;
    const auto offset_of = [&](Position row) {
      return is_own ? row : offsets_[columns.relation][row];
    };
    const Position first =
        is_own ? 0 : layout_.extents[layout_.of_edges(layout_.hops - 1, columns.relation)].begin;
    const auto row_at = [&](Position at) {
      return work_.row_at(columns.attribute, is_own ? at : sources_[first + at]);
    };
    const Position end = offset_of(rows.begin + rows.count);
    const std::uint32_t stored_bytes = work_.attributes[columns.attribute].stored_bytes;
    const Reduce reduce = work_.job->reduction();
    std::vector<float> values(columns.room);
    const std::span combined(values.data(), columns.count);
    for (Position row = rows.begin; row < rows.begin + rows.count; ++row) {
      const Position begin = offset_of(row);
      const Position sources = offset_of(row + 1) - begin;
      if (sources == 0) std::ranges::fill(combined, 0);
      for (Position at = begin; at < begin + sources; ++at) {
        if (at + kRowsAhead < end && columns.count > 0)
          prefetch_row(row_at(at + kRowsAhead), stored_bytes);
        const StoredRow<Stored> from(row_at(at));
        for (std::size_t i = 0; i < combined.size(); ++i) {
          const float value = from[i];
          combined[i] = at == begin ? value : combine(reduce, combined[i], value);
        }
      }
      for (float& value : combined) value = conclude(reduce, value, sources);
      store(values, row_of(plan_.arrays[columns.array], row), columns.first);
    }
  }

  void store(const std::vector<float>& values, std::byte* row, std::uint32_t first) const {
    with_written_type(request_.written, [&]<class Written>(Written /*type*/) {
      std::ranges::transform(values, reinterpret_cast<Written*>(row) + first,
                             [](float value) { return Written::from(value); });
    });
  }

  const Workspace& work_;
  const BlockRequest& request_;
  BlockPlan plan_;
  BlockLayout layout_;
  std::span<std::byte> result_;
  std::vector<Position> sources_;
  std::vector<Position> targets_;
  std::vector<std::vector<Position>> offsets_;  // By relation: the offsets of the last hop's block.
};

}  // namespace

void write_blocks(Workspace& work, const BlockRequest& request, Result result, ThreadPool& pool) {
  work.arrange();
  BlockWriter(work, request, result).write(pool);
}

}  // namespace hopd::kernels
