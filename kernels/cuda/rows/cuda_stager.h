#pragma once

#include "kernels/cuda/rows/staging.h"

namespace hopd::kernels {

// Brings the rows that a burst reads, and that the GPU lacks, into its memory. Pinned rows need no
// wait, since a kernel fetches them. For a file the host must first learn which rows are wanted.
class CudaStager {
 public:
  CudaStager(int gpu, const Stream& stream) : gpu_(gpu), stream_(stream) {}

  // Call this after launch_mark_rows. Throws UnreadableRows.
  void fetch(const StagingLaunch& staging, std::span<const Job* const> jobs, ResidentGrid resident);

  // Adds the burst's reads to each source's counts, once the stream has been waited for.
  static void count(const StagingLaunch& staging);

  void trim() {
    rows_ = {};
    pieces_ = {};
  }

 private:
  void give_room(const StagingLaunch& staging, bool to_pinned_rows);
  void read_file(const StagingLaunch::Stage& stage, RowCopies copies,
                 std::span<const Job* const> jobs);

  int gpu_;
  const Stream& stream_;
  DeviceBuffer rows_;
  PinnedBuffer pieces_;
};

}  // namespace hopd::kernels
