// Writes each job's features and their aggregates. A thread takes a few neighbouring columns of one
// row through all of its sources, which keeps their order and coalesces the reads of each.
#include "kernels/cuda/blocks/blocks.h"
#include "kernels/cuda/common/pieces.cuh"

namespace hopd::kernels {
namespace {

constexpr std::uint32_t kResidentBlocks = 4;
constexpr std::uint32_t kSourcesInFlight = 6;

template <class Stored, bool kWhole>
__device__ Piece<float> aggregate_piece(Reduce reduce, std::span<const std::byte* const> rows,
                                        std::uint32_t column, std::uint32_t count) {
  const auto sources = static_cast<Position>(rows.size());
  Piece<float> combined{};
  for (Position base = 0; base < sources; base += kSourcesInFlight) {
    StoredPiece<Stored> read[kSourcesInFlight]{};
#pragma unroll
    for (std::uint32_t k = 0; k < kSourcesInFlight; ++k) {
      if (base + k < sources) read[k].template read<kWhole>(rows[base + k], column, count);
    }
#pragma unroll
    for (std::uint32_t k = 0; k < kSourcesInFlight; ++k) {
      if (base + k >= sources) break;
#pragma unroll
      for (std::uint32_t i = 0; i < kThreadColumns; ++i) {
        const float value = read[k][i];
        combined.values[i] = base + k == 0 ? value : combine(reduce, combined.values[i], value);
      }
    }
  }
#pragma unroll
  for (std::uint32_t i = 0; i < kThreadColumns; ++i) {
    // An int8 row's padding is no part of it, whatever a client sent there.
    combined.values[i] = kWhole || i < count ? conclude(reduce, combined.values[i], sources) : 0;
  }
  return combined;
}

template <class Stored, bool kWhole>
__device__ void write_columns(const BlockTask& task, FeatureColumns columns, std::byte* result) {
  const BlockLayout& layout = task.layout;
  const BlockArray array = layout.arrays[columns.array];
  const Extent rows = layout.extents[array.extent];
  const Reduce reduce = task.reduce;
  const Scalar written = task.written;
  // A node's own features are the aggregate of itself alone.
  const bool is_own = columns.relation == kNone;
  const Position* const offsets = is_own ? nullptr : task.aggregates[columns.relation].offsets;
  const std::byte* const* const source_rows =
      is_own ? task.own_rows[array.owner]
             : task.source_rows +
                   layout.extents[layout.of_edges(layout.hops - 1, columns.relation)].begin;
  const std::uint32_t pieces = divide_up(columns.room, kThreadColumns);
  const std::uint32_t threads = gridDim.x * kBlockThreads;
  const std::uint32_t thread = blockIdx.x * kBlockThreads + threadIdx.x;
  // A thread advances by `threads` pieces at a time, which these two do without a division.
  const Position rows_a_step = threads / pieces;
  const std::uint32_t pieces_a_step = threads % pieces;
  std::uint32_t piece = thread % pieces;
  for (Position row = thread / pieces; row < rows.room;) {
    const std::uint32_t column = piece * kThreadColumns;
    Piece<float> values{};
    if (row < rows.count && column < columns.count) {
      const Position begin = is_own ? row : offsets[row];
      const std::span<const std::byte* const> sources(source_rows + begin,
                                                      is_own ? 1 : offsets[row + 1] - begin);
      values = aggregate_piece<Stored, kWhole>(reduce, sources, column, columns.count - column);
    }
    with_written_type(written, [&]<class Written>(Written /*type*/) {
      auto* const to =
          reinterpret_cast<Written*>(result + array.place + std::uint64_t{row} * array.row_bytes);
      write_piece(values.values, to + columns.first + column, columns.room - column,
                  columns.room % kThreadColumns == 0);
    });
    piece += pieces_a_step;
    row += rows_a_step + (piece >= pieces ? 1 : 0);
    piece -= piece >= pieces ? pieces : 0;
  }
}

// Columns for which `are_usual` holds have their own kernel, which reads a piece in one load.
template <bool kUsual>
__global__ void __launch_bounds__(kBlockThreads, kUsual ? kResidentBlocks : 2)
    write_features(const BlockTask* __restrict__ tasks, const __grid_constant__ Results results) {
  const BlockTask& task = tasks[blockIdx.z];
  const Result result = results[task.gather.result];
  if (blockIdx.y >= task.num_columns || *task.layout.bytes > result.size_bytes()) return;
  const FeatureColumns columns = task.columns[blockIdx.y];
  if (columns.room == 0 || are_usual(columns) != kUsual) return;
  const auto write = [&]<class Stored>(Stored /*type*/) {
    write_columns<Stored, kUsual>(task, columns, reinterpret_cast<std::byte*>(result.data()));
  };
  if constexpr (kUsual) {
    if (columns.stored == Scalar::scaled_int8) return write(ScaledInt8{});
    with_written_type(columns.stored, write);
  } else {
    with_stored_type(columns.stored, write);
  }
}

}  // namespace

void launch_features(const BlocksLaunch& blocks, const Results& results, ResidentGrid resident,
                     cudaStream_t stream) {
  // One job's blocks fill the GPU once, so that each thread takes many pieces.
  const dim3 grid(resident.blocks * kResidentBlocks, blocks.most_columns,
                  static_cast<std::uint32_t>(blocks.tasks.size()));
  if (blocks.has_usual_columns)
    write_features<true><<<grid, kBlockThreads, 0, stream>>>(blocks.tasks.data(), results);
  if (blocks.has_other_columns)
    write_features<false><<<grid, kBlockThreads, 0, stream>>>(blocks.tasks.data(), results);
  check_cuda(cudaGetLastError(), "aggregating features");
}

}  // namespace hopd::kernels
