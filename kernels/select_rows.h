// Gathers rows of a trainer's own tensors, in the trainer's process.
#pragma once

#include <cstddef>
#include <cstdint>

struct CUstream_st;

namespace hopd::kernels {

// Row ids[i] of the table goes to row i of `out`.
struct RowSelection {
  const std::byte* table;
  std::size_t table_rows;
  std::size_t row_bytes;
  const std::int64_t* ids;
  std::size_t count;
  std::byte* out;
};

// Runs on this thread. Ids must be in range. Set `past_caches` if `out` is too large to cache.
void select_rows(const RowSelection& selection, bool past_caches);

// The table and `out` must be 16-byte aligned, and `row_bytes` and `count` below 2^31. An id out of
// range is a device fault, as in torch. Returns false if this build cannot run on the GPU.
bool launch_select_rows(const RowSelection& selection, int gpu, CUstream_st* stream);

}  // namespace hopd::kernels
