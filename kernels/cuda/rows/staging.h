// What the host tells the kernels that stage a burst's rows, and those kernels in the order they
// run. They mark each row that is read and is not hot, number the marks, and fetch the rows.
#pragma once

#include "kernels/cuda/common/burst_memory.h"
#include "kernels/cuda/common/launch.h"

namespace hopd::kernels {

struct RowTally {
  std::uint64_t reads;
  std::uint64_t hits;
  std::uint64_t marked;
};

// The rows of one RowSource.
struct StageTask {
  const HeldWord* hot;
  const std::byte* pinned_rows;  // Null if the rows are in a file.
  ReadCount* reads_by_row;
  HeldWord* index;  // Null if the reads are only counted, and then made in place.
  std::uint64_t words;
  TileState* states;
  std::uint64_t* ids;  // The first `most_ids` that are marked, rising.
  Position most_ids;
  std::uint32_t row_bytes;
  RowTally* tally;
  const RowCopies* staged;
};

// The ids that one job reads of one source.
struct MarkTask {
  std::uint32_t job;
  std::uint32_t stage;
  AttributeView attribute;
};

// Where the spans are on the GPU, the vectors and `on_host` pointers are on the host.
struct StagingLaunch {
  struct Stage {
    const RowSource* source;
    StageTask task;
  };

  std::vector<Stage> stages;
  std::span<const StageTask> tasks;
  std::span<const MarkTask> marks;
  std::span<const RowTally> tallies;
  std::span<RowCopies> copies;
  RowTally* tallies_on_host = nullptr;
  RowCopies* copies_on_host = nullptr;
};

// Returns each job's attributes, with `staged` set where a source's rows will be staged.
std::vector<std::vector<AttributeView>> plan_staging(std::span<const Job* const> jobs,
                                                     StagingLaunch& launch, Regions& memory);

// The jobs must be arranged, and each index must be zeroes.
void launch_mark_rows(const StagingLaunch& staging, const JobsLaunch& jobs, ResidentGrid resident,
                      cudaStream_t stream);
void launch_fetch_pinned_rows(const StagingLaunch& staging, ResidentGrid resident,
                              cudaStream_t stream);

}  // namespace hopd::kernels
