#pragma once

#include <atomic>
#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <ranges>
#include <vector>

#include "kernels/plan/graph_view.h"
#include "kernels/rules/features.h"
#include "kernels/rules/result_layout.h"
#include "kernels/rules/walk.h"

namespace hopd::kernels {

// In a whole burst, so also in a job.
inline constexpr std::size_t kMaxSteps = 8192;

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

// A job's marks: see frontier.h. The first of a walk's has its work as `scores_wanted`.
using Outcome = std::vector<Progress>;

// For a result that is laid out as blocks: see rules/blocks.h.
struct BlockRequest {
  struct Features {
    std::uint32_t attribute;  // Among the job's. It is not gathered as it is.
    Scalar stored;
    std::uint32_t columns;
  };

  Frontier frontier = Frontier::newest;
  bool transposed = true;
  bool edge_ids = false;
  std::map<std::uint32_t, Features> features;  // By node type.
  Scalar written = Scalar::float32;
  std::optional<Reduce> aggregate;  // Then the last hop's nodes and edges are left out.
  std::vector<Position> least;      // Each Extent's, if there is padding.
};

// One sample to draw. Samplers check nothing: every seed must be a node of its type, and the seeds
// and capacities together at most kMaxJobSize.
struct Job {
  const GraphView* graph = nullptr;
  std::vector<NodeId> seeds;
  std::vector<SeedList> seed_lists;  // What `seeds` is made of. No type comes twice.
  std::uint32_t hops = 0;
  std::vector<Step> steps;  // From add_hops.
  std::uint64_t seed = 0;
  bool edge_ids = false;
  bool induced = false;  // One hop that adds no nodes, and keeps only the edges among the seeds.
  std::optional<int> far_gpu;  // Its result lies on that other GPU, and is copied there.
  std::chrono::steady_clock::time_point asked_at{};
  std::vector<AttributeView> attributes;  // From add_attribute. Those of edges need `edge_ids`.
  std::vector<IdList> lists;              // Those that the attributes have targets for.
  std::uint64_t most_result_bytes = UINT64_MAX;  // A larger result would be refused.
  bool disjoint = false;                         // Each seed has a tree of its own.
  std::vector<Time> limits;  // One a seed, if any step has a Limit. Needs `disjoint`.
  std::map<std::uint32_t, std::vector<std::uint64_t>> excluded;  // Excluded::keys, by relation.
  bool excluded_by_id = false;                                   // Needs `edge_ids`.

  // The job then has no hops. It begins with a walk from each of `seeds`, and its one list of seeds
  // counts the nodes of those.
  std::optional<WalkRule> walk;
  SortedHubs hubs;  // For that walk. They change its speed, and the work that it counts.

  std::optional<BlockRequest> blocks;

  // Any thread may set it. A sampler may then stop early, and the outcome means nothing.
  std::shared_ptr<const std::atomic<bool>> cancelled;
  bool is_cancelled() const { return cancelled && *cancelled; }

  // rules[relation][hop], after the seeds. A step that could find nothing is left out.
  void add_hops(const std::vector<std::vector<PickRule>>& rules, Frontier frontier);

  // At most kMaxAttributes.
  void add_attribute(AttributeView attribute);

  std::ranges::iota_view<std::uint32_t, std::uint32_t> steps_of(std::size_t hop) const;
  std::uint32_t mark_before(std::uint32_t step) const {
    return static_cast<std::uint32_t>(seed_lists.size()) + step;
  }
  std::uint32_t mark_after(std::uint32_t step) const { return mark_before(step) + 1; }

  // Of the nodes that were found just before `mark`.
  std::uint32_t type_at(std::uint32_t mark) const;

  const RelationView& relation_of(std::uint32_t step) const {
    return graph->relations[steps[step].relation];
  }
  const TypeView& sources_of(std::uint32_t step) const {
    return graph->types[relation_of(step).source_type];
  }
  // Under `labor` a source has one number in a hop, whichever relation reaches it.
  RandomKey key_of(std::uint32_t step) const {
    const bool by_source = steps[step].rule.strategy == Strategy::labor;
    return hop_key(seed, steps[step].hop,
                   by_source ? relation_of(step).source_type : steps[step].relation);
  }

  // Whether each of the hop's edges adds a node, new or not. Sources that are only aggregated need
  // no numbers, unless their targets may have to cross the network.
  bool keeps_repeats(std::size_t hop) const {
    return blocks && blocks->aggregate && hop + 1 == hops && !graph->is_part;
  }

  // With the seeds' marks filled in.
  Outcome first_outcome() const;

  Position num_seeds() const;
  std::uint64_t request_bytes() const;
  Extras extras() const { return {edge_ids, disjoint}; }
  bool may_have_gaps() const;
  std::uint64_t edge_capacity() const;

  // These hold if no step overflows. The first is for so many edges of one step.
  std::uint64_t max_sources(std::uint32_t step, std::uint64_t edges) const;
  std::uint64_t max_targets(std::uint32_t step) const;
  std::uint64_t max_nodes() const;
};

// The first hop with a step that wanted more than its capacity. Nothing after it means anything.
std::optional<std::size_t> overflowed_hop(const Job& job, const Outcome& outcome);

}  // namespace hopd::kernels
