// What the host tells the kernels about a burst. Each task holds all that a block needs, so a
// block reaches its data after one read, and blockIdx.y chooses the task.
#pragma once

#include "kernels/cuda/common/buckets.h"
#include "kernels/rules/fetch.h"
#include "kernels/rules/frontier.h"
#include "kernels/rules/part.h"
#include "kernels/rules/result_layout.h"
#include "kernels/rules/row_pool.h"
#include "kernels/rules/walk.h"

namespace hopd::kernels {

inline constexpr std::uint32_t kBlockThreads = 256;
inline constexpr std::uint32_t kWarpThreads = 32;
inline constexpr std::uint32_t kWholeWarp = 0xffffffff;

// A thread writes so many columns of a row that it converts.
inline constexpr std::uint32_t kThreadColumns = 4;

// Picks that a tile of `expand` holds in shared memory.
inline constexpr std::uint32_t kStagedPicks = 2048;

// A tile that scores its targets has at most this many, and this many slots for their shortlists.
inline constexpr std::uint32_t kScoredTileTargets = 64;
inline constexpr std::uint32_t kShortlistSlots = 2176;

HOPD_HOST_DEVICE constexpr std::uint32_t shortlist_room(std::uint32_t count) {
  return 2 * likely_count(count) + 5;
}

// Whether a target is expanded within its tile, by a block or by the grid. Only the speed differs.
enum class Scope : std::uint8_t { tile, block, grid };

HOPD_HOST_DEVICE constexpr Scope scope_for(PickPlan plan, ColumnOffset degree) {
  const bool scored = plan.method == Method::lowest_scores;
  const std::uint32_t work = scored ? degree : plan.count;
  if (work > (1U << 18)) return Scope::grid;
  // Within a tile one warp may have to score a column, and keeps one pick in each lane.
  const bool fits_tile = work <= (1U << kSpareScoreBits) && (!scored || plan.count <= kWarpThreads);
  // A shuffle has more picks than a warp has lanes, and would cost every tile registers.
  return fits_tile && plan.method != Method::shuffle ? Scope::tile : Scope::block;
}

// The tiles for a step's picks. Even an empty step has one, which carries the totals forward.
HOPD_HOST_DEVICE constexpr std::uint32_t tiles_of(Capacity capacity) {
  return capacity.edges == 0 ? 1 : divide_up(capacity.edges, kTileOccurrences);
}

// Edge ids in two 32-bit halves, since most graphs need only the low one.
struct EdgeIds {
  std::uint32_t* low;  // Null unless they were asked for.
  std::uint32_t* high;
};

// Marks an entry of JobTask::sources as the index of the earlier pick that has the same source.
inline constexpr std::uint32_t kIsRepeat = 1U << 31;

struct JobTask {
  Progress* progress;
  NodeId* nodes;
  // `sources`, `targets` and `edge_ids` are indexed by pick. A source is a node id, or kNone for a
  // gap. `merge` replaces each id by the node's position, or by kIsRepeat | an earlier pick.
  std::uint32_t* sources;
  Position* targets;
  EdgeIds edge_ids;
  Position* kept;   // Each edge's pick. Null if the job can have no gaps.
  Buckets buckets;  // Empty if the job has no steps.
  Position num_seeds;
  bool induced;
  Position* trees;  // For each node. Null unless the job is disjoint.
  const Time* limits;

  HOPD_HOST_DEVICE Extras extras() const { return {edge_ids.low != nullptr, trees != nullptr}; }
};

// The seeds of one type.
struct SeedRun {
  Position end;
  NodeId first;  // The type's TypeView::first.
};

// A job, and how it enters and leaves the GPU.
struct JobIo {
  JobTask job;
  Arrangement arranged;
  const NodeId* seeds;  // In pinned host memory, as is `report`. Null for a walk.
  const SeedRun* seed_runs;
  Progress* report;
};

// Where a walker stood when its last slice of time ended.
struct WalkerPause {
  std::uint32_t steps;
  std::uint32_t round;
};

struct WalkTask {
  CscView graph;
  SortedHubs hubs;
  WalkRule rule;
  const NodeId* starts;  // In pinned host memory.
  Position walkers;
  NodeId* nodes;
  std::uint64_t* work;
  WalkerPause* pauses;        // Null if the walks are short enough to need none.
  std::uint32_t* any_paused;  // In pinned host memory.
};

struct GatherTask {
  JobIo io;
  const AttributeView* attributes;
  std::uint32_t num_attributes;
  std::uint32_t result;  // The job's place in the burst.
  std::uint32_t first_list;
};

// A target too large for its tile.
struct WideTarget {
  Position position;
  Position first_edge;
};

// One array of targets: those for a block fill it from the front, those for the grid from the back.
struct WideTargets {
  WideTarget* targets;
  std::uint32_t* counts;  // For blocks, then for the grid.
  std::uint32_t capacity;
};

using TileState = std::uint64_t;  // See tile_scan.cuh. Starts as all ones.

struct StepTask {
  JobTask job;
  CscView graph;
  RandomKey key;
  TileState* expand_states;
  TileState* merge_states;
  WideTargets wide;
  PickRule rule;
  Marks targets;
  std::uint32_t mark;           // The mark after this step.
  std::uint32_t earlier_steps;  // How many of the job's steps precede this one in its hop.
  Position earlier_capacity;    // The earlier steps' capacity. This step's picks follow it.
  TileState* step_states;  // For each of the job's steps in the hop: the nodes and edges added.
  NodeId first_source;     // The TypeView::first of the sources' type.
  NodeId num_sources;
  Excluded excluded;
  Capacity capacity;
  std::uint32_t tile_targets;
  std::uint32_t first_tile;  // The step's first tile of picks in JobTask::buckets.
  bool keeps_repeats;        // See Job::keeps_repeats.
};

// A PickWork on the GPU, with the scratch that `expand` needs.
struct PickTask {
  CscView graph;
  PartIndex part;
  ExchangeBuffer buffer;
  RandomKey key;
  Progress* wanted;
  TileState* expand_states;
  WideTargets wide;
  PickRule rule;
  Capacity capacity;
  Position targets;
  std::uint32_t tile_targets;
};

// The rank that a target goes to, and the places of the target and its edges in that rank's buffer.
struct Route {
  std::uint32_t rank;  // kNone for a target with nothing to draw.
  Position target;
  Position first_edge;
};

struct RouteTask {
  const StepTask* step;
  PartIndex part;
  Position* first_edges;  // For each target: where its edges begin among the step's.
  Route* routes;
  TileState* states;
  Demand* tally;  // `tally`, `buffers` and `demands` have an entry for each rank.
  const ExchangeBuffer* buffers;
  Demand* demands;  // In pinned host memory, like `failed_rank`.
  std::uint32_t* failed_rank;
};

// Fetches the attribute rows for one of a job's lists.
struct FetchTask {
  const JobIo* io;
  IdList list;
  FetchedRows rows;
  std::uint32_t* failed_rank;  // In pinned host memory.
};

struct PoolTask {
  RowPool pool;
  Position* tally;  // For each rank.
  const AttributeView* attributes;
  std::uint32_t num_attributes;
};

// A LookupWork on the GPU.
struct LookupTask {
  RowLocator book;
  RowBuffer buffer;
  const AttributeView* attributes;
  std::uint32_t num_attributes;
};

}  // namespace hopd::kernels
