// How a grid gathers rows. A block looks up a tile of them, then moves them in the widest words
// that divide a row, so that reads of a row and all writes are coalesced.
#pragma once

#include "kernels/cuda/common/pieces.cuh"
#include "kernels/cuda/common/task_access.cuh"

namespace hopd::kernels {

inline constexpr std::uint32_t kGatherBlocksPerMultiprocessor = 16;

template <class Word>
__device__ void copy_tile(const std::byte* const* rows, std::uint32_t count,
                          std::uint32_t row_bytes, std::byte* to) {
  constexpr std::uint32_t kReadsInFlight = 4;
  const std::uint32_t row_words = row_bytes / sizeof(Word);
  const std::uint32_t words = count * row_words;
  for (std::uint32_t base = threadIdx.x; base < words; base += kReadsInFlight * kBlockThreads) {
    Word read[kReadsInFlight];
#pragma unroll
    for (std::uint32_t i = 0; i < kReadsInFlight; ++i) {
      const std::uint32_t word = base + i * kBlockThreads;
      if (word >= words) break;
      read[i] = reinterpret_cast<const Word*>(rows[word / row_words])[word % row_words];
    }
#pragma unroll
    for (std::uint32_t i = 0; i < kReadsInFlight; ++i) {
      const std::uint32_t word = base + i * kBlockThreads;
      if (word < words) __stcs(reinterpret_cast<Word*>(to) + word, read[i]);
    }
  }
}

template <class Stored, class Given, bool kWhole>
__device__ void widen_tile(const std::byte* const* rows, std::uint32_t count, std::uint32_t columns,
                           std::byte* to) {
  constexpr std::uint32_t kReadsInFlight = 4;
  const std::uint32_t row_pieces = divide_up(columns, kThreadColumns);
  const std::uint32_t pieces = count * row_pieces;
  for (std::uint32_t base = threadIdx.x; base < pieces; base += kReadsInFlight * kBlockThreads) {
    StoredPiece<Stored> read[kReadsInFlight];
#pragma unroll
    for (std::uint32_t i = 0; i < kReadsInFlight; ++i) {
      const std::uint32_t piece = base + i * kBlockThreads;
      const std::uint32_t column = piece % row_pieces * kThreadColumns;
      if (piece >= pieces) break;
      read[i].template read<kWhole>(rows[piece / row_pieces], column, columns - column);
    }
#pragma unroll
    for (std::uint32_t i = 0; i < kReadsInFlight; ++i) {
      const std::uint32_t piece = base + i * kBlockThreads;
      const std::uint32_t column = piece % row_pieces * kThreadColumns;
      if (piece >= pieces) break;
      write_piece(read[i], reinterpret_cast<Given*>(to) + piece / row_pieces * columns + column,
                  columns - column, kWhole);
    }
  }
}

__device__ inline const std::byte** rows_of_tile() {
  __shared__ const std::byte* rows[kBlockThreads];
  return rows;
}

// Calls write(rows, count, to) for this block's tiles of the rows row_at(0) to row_at(count - 1),
// which take `bytes` each once written. Every thread of every block along x must call it. Choose
// `write` outside this loop: the compiler would keep the constants of every choice in registers.
template <class RowAt, class Write>
__device__ void for_each_tile(Position count, std::uint32_t bytes, std::byte* to, RowAt row_at,
                              Write write) {
  constexpr std::uint32_t kTileBytes = 32 << 10;
  const std::byte** const rows = rows_of_tile();
  if (bytes == 0) return;
  const std::uint32_t tile_rows = min(max(kTileBytes / bytes, 1U), kBlockThreads);
  for (Position first = blockIdx.x * tile_rows; first < count; first += gridDim.x * tile_rows) {
    const std::uint32_t here = min(tile_rows, count - first);
    __syncthreads();
    if (threadIdx.x < here) rows[threadIdx.x] = row_at(first + threadIdx.x);
    __syncthreads();
    write(rows, here, to + std::uint64_t{first} * bytes);
  }
}

template <class RowAt>
__device__ void copy_rows(Position count, std::uint32_t bytes, std::byte* to, RowAt row_at) {
  const auto copy_in = [&]<class Word>(Word /*type*/) {
    for_each_tile(count, bytes, to, row_at,
                  [=](const std::byte* const* rows, std::uint32_t here, std::byte* tile) {
                    copy_tile<Word>(rows, here, bytes, tile);
                  });
  };
  if (bytes % 16 == 0) return copy_in(uint4{});
  if (bytes % 8 == 0) return copy_in(std::uint64_t{});
  if (bytes % 4 == 0) return copy_in(std::uint32_t{});
  bytes % 2 == 0 ? copy_in(std::uint16_t{}) : copy_in(std::uint8_t{});
}

// Writes stored rows in the type that was given. Without kMayWiden, that is their own.
template <bool kMayWiden, class RowAt>
__device__ void gather_attribute(const AttributeView& attribute, Position count, std::byte* to,
                                 RowAt row_at) {
  if (!kMayWiden || !attribute.is_narrow())
    return copy_rows(count, attribute.row_bytes, to, row_at);
  const std::uint32_t columns = attribute.columns;
  with_narrow_types(
      attribute.stored, attribute.given, [&]<class Stored, class Given>(Stored, Given) {
        for_each_tile(count, attribute.row_bytes, to, row_at,
                      [=](const std::byte* const* rows, std::uint32_t here, std::byte* tile) {
                        columns % kThreadColumns == 0
                            ? widen_tile<Stored, Given, true>(rows, here, columns, tile)
                            : widen_tile<Stored, Given, false>(rows, here, columns, tile);
                      });
      });
}

// The id of a finished sample's node or edge.
__device__ inline std::uint64_t id_at(const JobIo& io, IdList list, Position index) {
  const JobTask& job = io.job;
  const Position at = io.arranged.scratch_place(list, index);
  return list.of_edges ? recorded_id(job.edge_ids, job.kept != nullptr ? job.kept[at] : at)
                       : job.nodes[at];
}

// The attribute's row for element `index` of its list. `fetches` is null unless on a part.
__device__ inline const std::byte* row_at(const GatherTask& task, const FetchTask* fetches,
                                          std::uint32_t attribute, Position index) {
  const AttributeView& view = task.attributes[attribute];
  const std::uint64_t id = id_at(task.io, view.list, index);
  if (fetches == nullptr) return view.row(id);
  return fetches[task.first_list + view.list_number].rows.row(task.attributes, attribute, index,
                                                              id);
}

}  // namespace hopd::kernels
