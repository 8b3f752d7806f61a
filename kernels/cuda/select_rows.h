#pragma once

#include <cstddef>
#include <cstdint>

struct CUstream_st;

namespace hopd::kernels {

// Row ids[i] of a table goes to row i of `out`. All three are in one GPU's memory, and the table
// and `out` start at multiples of 16 bytes.
struct RowSelection {
  const std::byte* table;
  std::uint64_t table_rows;
  std::uint32_t row_bytes;
  const std::int64_t* ids;
  std::uint32_t count;
  std::byte* out;
};

// For a trainer's own tensors: an id out of range is a device fault, as in torch. False if this
// build's code cannot run on the GPU or its driver.
bool launch_select_rows(const RowSelection& selection, int gpu, CUstream_st* stream);

}  // namespace hopd::kernels
