#include "daemon/engine/capacity.h"

#include <fmt/format.h>
#include <hopd/error.h>

#include <algorithm>

namespace hopd::daemon {
namespace {

// Each pair is the least and the most estimate. Below the least, which a hop's steps share, spare
// room costs less than a possible rerun. Above the most, an overflow finds the size more cheaply.
constexpr std::pair<double, double> kEstimatedEdges{1 << 20, 1 << 25};
constexpr std::pair<double, double> kEstimatedScores{1 << 22, 1 << 30};

std::uint64_t with_margin(double expected, double one_target, std::pair<double, double> range,
                          std::size_t steps) {
  const double least = range.first / static_cast<double>(steps);
  return static_cast<std::uint64_t>(std::clamp(2 * expected + one_target, least, range.second));
}

// Returns 0 for a job that need not keep every edge that it reads: one that induces or aggregates.
std::uint64_t result_bytes_an_edge(const kernels::Job& job) {
  if (job.blocks) return job.aggregates() ? 0 : sizeof(kernels::Position);
  return job.induces() ? 0 : (job.edge_ids ? 3 : 2) * sizeof(std::int64_t);
}

std::uint64_t most_edges(const kernels::Job& job, const Allowance& allowance) {
  const std::uint64_t each = result_bytes_an_edge(job);
  return each == 0 ? allowance.edges : std::min(allowance.edges, allowance.result_bytes / each);
}

// Plans the hops from `first` on, within what is left. `nodes` has, for each mark before that hop,
// how many nodes are expected by then.
void plan_from(kernels::Job& job, std::size_t first, std::vector<double> nodes,
               const GraphShape& shape, std::uint64_t edges_left, std::uint64_t scores_left) {
  for (std::size_t hop = first; hop < job.hops(); ++hop) {
    const auto steps = job.steps_of(hop);
    for (const std::uint32_t i : steps) {
      kernels::Step& step = job.steps[i];
      const RelationShape& relation = shape[step.relation];
      const kernels::ColumnOffset max_degree = job.relation_of(i).csc.max_degree;
      const kernels::PickPlan widest = kernels::plan_column(step.rule, max_degree);
      const std::uint64_t most_targets = job.max_targets(i);
      std::uint64_t worst = most_targets * widest.count;
      // Only a repeated seed, or another tree, can take an edge twice.
      if (!step.rule.replace && !job.disjoint) {
        worst = std::min(worst, relation.num_edges + job.seeds.size() * widest.count);
      }
      const double targets = nodes[step.targets.to] - nodes[step.targets.from];
      const double degree = hop == 0 ? relation.mean_degree : relation.mean_source_degree;
      const double most = widest.count;
      const double expected = targets * (step.rule.replace ? most : std::min(most, degree));
      step.capacity.edges = static_cast<kernels::Position>(std::min(
          {worst, with_margin(expected, most, kEstimatedEdges, steps.size()), edges_left}));
      const std::uint32_t most_scores = kernels::scores_for(widest, max_degree);
      step.capacity.scores =
          std::min({most_targets * most_scores,
                    with_margin(targets * degree, most_scores, kEstimatedScores, steps.size()),
                    scores_left});
      edges_left -= step.capacity.edges;
      scores_left -= step.capacity.scores;
      const auto bound = static_cast<double>(job.max_sources(i, step.capacity.edges));
      nodes.push_back(nodes.back() + std::min(expected, bound));
    }
  }
}

// Returns how many nodes the job had found at each of its first `marks` marks.
std::vector<double> nodes_by_mark(const kernels::Outcome& outcome, std::size_t marks) {
  std::vector<double> nodes;
  nodes.reserve(outcome.size());
  for (std::size_t i = 0; i < marks; ++i) nodes.push_back(outcome[i].node_end);
  return nodes;
}

void check_allowance(const kernels::Job& job, std::uint64_t edges, std::uint64_t scores,
                     const Allowance& allowance) {
  if (edges > allowance.edges) {
    throw Error(
        ErrorCode::limit_exceeded,
        fmt::format(
            "the request reaches {} edges or more, and the daemon allows {}. Use fewer "
            "seeds or smaller fanouts, or raise limits.sample_edges in the daemon's configuration.",
            edges, allowance.edges));
  }
  if (edges > most_edges(job, allowance)) {
    throw Error(
        ErrorCode::quota_exceeded,
        fmt::format("the result needs {} bytes or more, and this client's whole quota is {} bytes. "
                    "Ask for less, or raise memory.client_results in the daemon's configuration.",
                    edges * result_bytes_an_edge(job), allowance.result_bytes));
  }
  if (scores > allowance.scores) {
    throw Error(
        ErrorCode::limit_exceeded,
        fmt::format("the request passes over {} column entries or more, and the daemon allows {}. "
                    "Use fewer seeds, or the strategy 'uniform', or raise limits.scored_entries "
                    "in the daemon's configuration.",
                    scores, allowance.scores));
  }
}

}  // namespace

void plan_capacities(kernels::Job& job, const GraphShape& shape, const Allowance& allowance) {
  plan_from(job, 0, nodes_by_mark(job.first_outcome(), job.mark_after(0)), shape,
            most_edges(job, allowance), allowance.scores);
}

void raise_capacities(kernels::Job& job, const kernels::Outcome& outcome, std::size_t hop,
                      const GraphShape& shape, const Allowance& allowance) {
  const auto steps = job.steps_of(hop);
  std::uint64_t edges = 0;
  std::uint64_t scores = 0;
  for (std::uint32_t i = 0; i <= steps.back(); ++i) {
    const kernels::Progress& wanted = outcome[job.mark_after(i)];
    edges += wanted.edges_wanted;
    scores += wanted.scores_wanted;
    job.steps[i].capacity = {static_cast<kernels::Position>(wanted.edges_wanted),
                             wanted.scores_wanted};
  }
  check_allowance(job, edges, scores, allowance);
  std::vector<double> nodes = nodes_by_mark(outcome, job.mark_after(steps.front()));
  for (const std::uint32_t i : steps) {
    nodes.push_back(nodes.back() +
                    static_cast<double>(job.max_sources(i, job.steps[i].capacity.edges)));
  }
  plan_from(job, hop + 1, nodes, shape, most_edges(job, allowance) - edges,
            allowance.scores - scores);
}

}  // namespace hopd::daemon
