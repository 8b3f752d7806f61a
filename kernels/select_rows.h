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

// On this thread. Every id must be in range. `past_caches` is for a result that they cannot hold.
void select_rows(const RowSelection& selection, bool past_caches);

// The table and `out` must start at multiples of 16 bytes, and `row_bytes` and `count` be below
// 2^31. An id out of range is a device fault, as in torch. False if this build's code cannot run
// on the GPU or its driver.
bool launch_select_rows(const RowSelection& selection, int gpu, CUstream_st* stream);

}  // namespace hopd::kernels
