#include "kernels/plan/job.h"

#include <algorithm>
#include <numeric>

#include "kernels/plan/result.h"

namespace hopd::kernels {
namespace {

const Hop* hop_in(const Operation& operation) {
  const Hop* const induce = std::get_if<Induce>(&operation);
  return induce != nullptr ? induce : std::get_if<Hop>(&operation);
}

}  // namespace

// A hop's steps are sorted by source type, and then by relation, which keeps its new nodes of one
// type together. The order cannot show in a result, since each type numbers its own nodes.
void Job::add_hops(const std::vector<std::vector<PickRule>>& rules, Frontier frontier) {
  std::vector<std::uint32_t> relations(rules.size());
  std::iota(relations.begin(), relations.end(), 0);
  std::ranges::sort(relations, {}, [&](std::uint32_t relation) {
    return std::pair(graph->relations[relation].source_type, relation);
  });
  std::vector<std::vector<Marks>> to_expand(graph->types.size());
  // Small requests spend much of their time in the allocator.
  steps.reserve(rules.front().size());
  operations.reserve(rules.front().size() + 2);
  std::uint32_t listed = 0;
  for (std::uint32_t hop = 0; hop < rules.front().size() && steps.size() <= kMaxSteps; ++hop) {
    const auto first_step = static_cast<std::uint32_t>(steps.size());
    if (frontier == Frontier::newest) std::ranges::fill(to_expand, std::vector<Marks>());
    for (; listed < seed_lists.size() + steps.size(); ++listed) {
      std::vector<Marks>& runs = to_expand[type_at(listed + 1)];
      if (runs.empty() || runs.back().to != listed) runs.push_back({listed, listed});
      ++runs.back().to;
    }
    for (const std::uint32_t relation : relations) {
      const RelationView& view = graph->relations[relation];
      const PickRule rule = rules[relation][hop];
      if (rule.fanout == 0 || view.csc.max_degree == 0) continue;
      for (const Marks targets : to_expand[view.target_type]) {
        steps.push_back({hop, relation, rule, targets});
      }
    }
    operations.emplace_back(Hop{first_step, static_cast<std::uint32_t>(steps.size())});
  }
}

void Job::add_induce() {
  add_hops({graph->relations.size(), {{Strategy::first, false, kWholeColumn}}}, Frontier::newest);
  operations.back() = Induce{std::get<Hop>(operations.back())};
}

void Job::add_walk(Walk walk) {
  seed_lists.front().count *= walk.rule.length + 1;
  operations.emplace_back(std::move(walk));
}

void Job::add_attribute(AttributeView attribute) {
  if (attributes.empty()) operations.emplace_back(Gather{});
  attribute.list_number =
      static_cast<std::uint16_t>(std::ranges::find(lists, attribute.list) - lists.begin());
  if (attribute.list_number == lists.size()) lists.push_back(attribute.list);
  attributes.push_back(attribute);
}

bool Job::reads_disk() const {
  return std::ranges::any_of(attributes, [](const AttributeView& each) {
    return each.source != nullptr && each.source->file != nullptr;
  });
}

void require_wanted(std::span<const Job* const> jobs) {
  if (std::ranges::all_of(jobs, &Job::is_cancelled))
    throw UnreadableRows("the request was cancelled.");
}

std::uint32_t Job::hops() const {
  return static_cast<std::uint32_t>(std::ranges::count_if(operations, hop_in));
}

// Hops are a job's first operations.
std::ranges::iota_view<std::uint32_t, std::uint32_t> Job::steps_of(std::size_t hop) const {
  const Hop* const found = hop < operations.size() ? hop_in(operations[hop]) : nullptr;
  return found != nullptr ? std::views::iota(found->first_step, found->end_step)
                          : std::views::iota(0U, 0U);
}

std::uint32_t Job::type_at(std::uint32_t mark) const {
  if (mark < mark_after(0)) return seed_lists[mark - 1].type;
  return relation_of(mark - mark_after(0)).source_type;
}

Outcome Job::first_outcome() const {
  Outcome outcome(mark_after(0) + steps.size());
  for (std::size_t i = 0; i < seed_lists.size(); ++i) {
    outcome[i + 1].node_end = outcome[i].node_end + seed_lists[i].count;
  }
  return outcome;
}

Position Job::num_seeds() const {
  return find<Walk>() != nullptr ? seed_lists.front().count : static_cast<Position>(seeds.size());
}

std::uint64_t Job::request_bytes() const {
  std::uint64_t words = limits.size();
  for (const auto& [relation, keys] : excluded) words += keys.size();
  return seeds.size() * sizeof(NodeId) + words * sizeof(std::uint64_t) +
         steps.size() * sizeof(Step) + (blocks ? blocks->least.size() * sizeof(Position) : 0);
}

bool Job::may_have_gaps() const {
  return induces() || !excluded.empty() || std::ranges::any_of(steps, [&](const Step& step) {
           return graph->is_part ? step.rule.leaves_gaps()
                                 : step.rule.strategy == Strategy::weighted;
         });
}

std::uint64_t Job::edge_capacity() const {
  std::uint64_t edges = 0;
  for (const Step& step : steps) edges += step.capacity.edges;
  return edges;
}

// On a GPU, room for a score costs about a hundredth of room for an edge.
std::uint64_t Job::work() const {
  const Walk* const walk = find<Walk>();
  std::uint64_t edges = std::uint64_t{num_seeds()} * (walk != nullptr ? walk->rule.bias() : 1) +
                        kLeastStepWork * std::max<std::size_t>(steps.size(), 2);
  for (const Step& step : steps) edges += step.capacity.edges + step.capacity.scores / 128;
  if (attributes.empty() || !graph->is_part) return edges;
  // Attribute rows that may cross the network keep a burst to about a gigabyte. Each crosses only
  // once, so smaller tables need no such limit.
  std::uint64_t table_bytes = 0;
  for (const AttributeView& each : attributes)
    table_bytes += graph->num_ids(each.list) * each.stored_bytes;
  if (table_bytes > std::uint64_t{1} << 30) edges += largest_result_size(*this) / 16;
  return edges;
}

bool Job::is_open_ended() const {
  const Walk* const walk = find<Walk>();
  return walk != nullptr && walk->rule.may_refuse();
}

std::uint64_t Job::max_sources(std::uint32_t step, std::uint64_t edges) const {
  if (induces()) return 0;
  if (disjoint || keeps_repeats(steps[step].hop)) return edges;
  return std::min<std::uint64_t>(edges, sources_of(step).num_nodes);
}

std::uint64_t Job::max_targets(std::uint32_t step) const {
  std::uint64_t given = 0;
  std::uint64_t found = 0;
  for (std::uint32_t mark = steps[step].targets.from; mark < steps[step].targets.to; ++mark) {
    if (mark < mark_before(0)) {
      given += seed_lists[mark].count;
    } else {
      found += steps[mark - mark_before(0)].capacity.edges;
    }
  }
  return given +
         (disjoint ? found : std::min<std::uint64_t>(found, relation_of(step).csc.num_nodes));
}

std::uint64_t Job::max_nodes() const {
  const std::uint64_t edges = induces() ? 0 : edge_capacity();
  if (disjoint || keeps_repeats(hops() - 1)) return num_seeds() + edges;
  return num_seeds() + std::min<std::uint64_t>(edges, graph->num_nodes());
}

std::optional<std::size_t> overflowed_hop(const Job& job, const Outcome& outcome) {
  for (std::uint32_t i = 0; i < job.steps.size(); ++i) {
    if (!job.steps[i].capacity.holds(outcome[job.mark_after(i)])) return job.steps[i].hop;
  }
  return std::nullopt;
}

}  // namespace hopd::kernels
