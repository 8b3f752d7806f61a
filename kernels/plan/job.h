#pragma once

#include <atomic>
#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <ranges>
#include <vector>

#include "kernels/plan/graph_view.h"
#include "kernels/plan/operation.h"
#include "kernels/plan/row_source.h"
#include "kernels/rules/result_layout.h"

namespace hopd::kernels {

// The limit is for a whole burst, and so also for one job.
inline constexpr std::size_t kMaxSteps = 8192;

// Even an empty step costs as much as this many edges.
inline constexpr std::uint64_t kLeastStepWork = 2048;

using hopd::Frontier;

struct SeedList {
  std::uint32_t type;
  Position count;
};

// One relation's share of a hop. The steps of a hop are expanded together, and merged in order.
struct Step {
  std::uint32_t hop;
  std::uint32_t relation;
  PickRule rule;
  Marks targets;
  Capacity capacity;
};

// A job's progress at each of its marks: see frontier.h. A walk reports its work in the first
// mark's `scores_wanted`.
using Outcome = std::vector<Progress>;

// For a result that is laid out as blocks: see rules/blocks.h.
struct BlockRequest {
  Frontier frontier = Frontier::newest;
  bool transposed = true;
  bool edge_ids = false;
  std::map<std::uint32_t, std::uint32_t> features;  // By node type: a place in Job::attributes.
  Scalar written = Scalar::float32;
  std::vector<Position> least;  // The least room for each Extent, if there is padding.
};

// One request, as a short list of operations and the data that they share. Samplers check nothing:
// every seed must be a node of its type, and the seeds and capacities together at most kMaxJobSize.
struct Job {
  const GraphView* graph = nullptr;
  std::vector<NodeId> seeds;
  std::vector<SeedList> seed_lists;   // What `seeds` is made of. No type comes twice.
  std::vector<Operation> operations;  // The add_ functions append to this list.
  std::vector<Step> steps;            // The steps of all the hops, in order.
  std::uint64_t seed = 0;

  // These say how the hops draw.
  bool disjoint = false;     // Each seed has a tree of its own.
  std::vector<Time> limits;  // One a seed, if any step has a Limit. Needs `disjoint`.
  std::map<std::uint32_t, std::vector<std::uint64_t>> excluded;  // Excluded::keys, by relation.
  bool excluded_by_id = false;                                   // Needs `edge_ids`.

  // These say what the result holds, and where it goes.
  bool edge_ids = false;
  std::vector<AttributeView> attributes;  // Edge attributes need `edge_ids`.
  std::vector<IdList> lists;              // The nodes and edges that the attributes have rows for.
  std::optional<BlockRequest> blocks;
  std::uint64_t most_result_bytes = UINT64_MAX;  // A larger result would be refused.
  std::optional<int> far_gpu;  // Set if the result lies on another GPU, and must be copied there.

  std::chrono::steady_clock::time_point requested_at{};

  // Any thread may set this flag. A sampler may then stop early, and the outcome means nothing.
  std::shared_ptr<const std::atomic<bool>> cancelled;
  bool is_cancelled() const { return cancelled && *cancelled; }

  // Add these after the seeds, in this order. A job has either hops, or an Induce, or a Walk.
  // `rules` is by relation, and then by hop. A step that could find nothing is left out.
  void add_hops(const std::vector<std::vector<PickRule>>& rules, Frontier frontier);
  void add_induce();
  void add_walk(Walk walk);
  void add_attribute(AttributeView attribute);  // At most kMaxAttributes times.

  // The first operation of that kind, or null.
  template <class Kind>
  const Kind* find() const {
    for (const Operation& operation : operations) {
      if (const auto* const found = std::get_if<Kind>(&operation)) return found;
    }
    return nullptr;
  }
  bool induces() const { return find<Induce>() != nullptr; }
  bool aggregates() const { return find<Aggregate>() != nullptr; }
  Reduce reduction() const { return aggregates() ? find<Aggregate>()->reduce : Reduce::sum; }

  // An Induce counts as a hop.
  std::uint32_t hops() const;
  std::ranges::iota_view<std::uint32_t, std::uint32_t> steps_of(std::size_t hop) const;
  std::uint32_t mark_before(std::uint32_t step) const {
    return static_cast<std::uint32_t>(seed_lists.size()) + step;
  }
  std::uint32_t mark_after(std::uint32_t step) const { return mark_before(step) + 1; }

  // The type of the nodes that were found just before `mark`.
  std::uint32_t type_at(std::uint32_t mark) const;

  const RelationView& relation_of(std::uint32_t step) const {
    return graph->relations[steps[step].relation];
  }
  const TypeView& sources_of(std::uint32_t step) const {
    return graph->types[relation_of(step).source_type];
  }
  // `labor` keys by source type, so that a source has one score whichever relation reaches it.
  RandomKey key_of(std::uint32_t step) const {
    const bool by_source = steps[step].rule.strategy == Strategy::labor;
    return hop_key(seed, steps[step].hop,
                   by_source ? relation_of(step).source_type : steps[step].relation);
  }

  // Whether each of the hop's edges adds a node, repeated or not. Sources that are only aggregated
  // need no deduplication, except on a part, where each repeat's row might cross the network.
  bool keeps_repeats(std::size_t hop) const {
    return aggregates() && hop + 1 == hops() && !graph->is_part;
  }

  // An Outcome in which only the seeds' marks are filled in.
  Outcome first_outcome() const;

  Position num_seeds() const;
  std::uint64_t request_bytes() const;
  Extras extras() const { return {edge_ids, disjoint}; }
  bool may_have_gaps() const;
  std::uint64_t edge_capacity() const;

  // The job's cost to the scheduler, in edges.
  std::uint64_t work() const;

  // Whether the job's running time has no bound that is known beforehand.
  bool is_open_ended() const;

  bool reads_disk() const;

  // Upper bounds, which hold if no step overflows.
  std::uint64_t max_sources(std::uint32_t step, std::uint64_t edges) const;
  std::uint64_t max_targets(std::uint32_t step) const;
  std::uint64_t max_nodes() const;
};

// Throws UnreadableRows if all the jobs are cancelled, so that the disk is spared their rows.
void require_wanted(std::span<const Job* const> jobs);

// The first hop in which a step wanted more than its capacity. Later marks are meaningless.
std::optional<std::size_t> overflowed_hop(const Job& job, const Outcome& outcome);

}  // namespace hopd::kernels
