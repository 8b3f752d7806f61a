// What the host tells the kernels that write blocks, and those kernels in the order they run.
#pragma once

#include "kernels/cuda/common/burst_memory.h"
#include "kernels/cuda/common/launch.h"
#include "kernels/plan/block_plan.h"

namespace hopd::kernels {

// One sort transposes all the blocks of a burst. Each block has its own range of places and of keys
// there: a key for each source, and then `spare_key` for the places that hold no edge.
struct TransposeTask {
  std::uint32_t edges;  // The index of the block's Extent.
  Position capacity;
  std::uint64_t first_place;
  std::uint64_t first_key;
  std::uint64_t spare_key;
};

struct AggregateTask {
  std::uint32_t attribute;  // The attribute with the sources' features, or kNone.
  Position* offsets;        // A copy in scratch of the last hop's block's offsets.
};

HOPD_HOST_DEVICE constexpr bool are_usual(const FeatureColumns& columns) {
  return columns.count % kThreadColumns == 0 &&
         (columns.stored == Scalar::float32 || columns.stored == Scalar::bfloat16 ||
          columns.stored == Scalar::float16 || columns.stored == Scalar::scaled_int8);
}

struct BlockTask {
  GatherTask gather;
  BlockLayout layout;
  // For each edge, relation after relation: its ends' positions within their types.
  Position* sources;
  Position* targets;
  const std::byte** source_rows;    // By edge: its source's features. Null without aggregation.
  const AggregateTask* aggregates;  // By relation. Null without aggregation.
  const TransposeTask* transposes;
  const FeatureColumns* columns;
  const std::byte*** own_rows;  // By type and node: the address of the node's own features.
  std::uint32_t num_transposes;
  std::uint32_t num_columns;
  Reduce reduce;
  Scalar written;
};

struct EdgeSort {
  std::uint64_t places = 0;
  std::uint64_t key_end = 0;
  std::array<std::uint64_t*, 2> keys{};
  std::array<Position*, 2> edges{};
  std::span<std::byte> scratch;
};

struct BlocksLaunch {
  std::span<const BlockTask> tasks;
  std::uint32_t most_arrays = 0;  // Each `most_` is the maximum over the tasks.
  std::uint32_t most_transposes = 0;
  std::uint32_t most_columns = 0;
  bool has_usual_columns = false;
  bool has_other_columns = false;
  bool widens = false;  // Whether any attribute besides the features is stored narrow.
  EdgeSort sort;
};

// Call `plan_blocks` for each job, and then `finish_plan` once for the burst.
BlockTask plan_blocks(const Job& job, const BlockRequest& request, const GatherTask& gather,
                      BlocksLaunch& launch, Regions& memory);
void finish_plan(BlocksLaunch& launch, const std::vector<BlockTask>& tasks, Regions& memory);

std::size_t scratch_bytes(const EdgeSort& sort);

// Returns which of the two buffers the sorted keys and edges will be in.
int launch_sort(const EdgeSort& sort, cudaStream_t stream);

// `fetches` is null unless the graphs are partitioned.
void launch_blocks(const BlocksLaunch& blocks, const FetchTask* fetches, const Results& results,
                   ResidentGrid resident, cudaStream_t stream);
void launch_features(const BlocksLaunch& blocks, const Results& results, ResidentGrid resident,
                     cudaStream_t stream);

}  // namespace hopd::kernels
