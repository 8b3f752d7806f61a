#include "daemon/engine/capacity.h"

#include <fmt/format.h>
#include <hopd/error.h>

#include <algorithm>

namespace hopd::daemon {
namespace {

// Below the first of each pair, ample room costs less than the chance of a rerun. Past the second,
// an overflow is the cheaper way to learn a hop's size.
constexpr std::pair<double, double> kEstimatedEdges{1 << 20, 1 << 25};
constexpr std::pair<double, double> kEstimatedScores{1 << 22, 1 << 30};

std::uint64_t with_margin(double expected, double one_row, std::pair<double, double> range) {
  return static_cast<std::uint64_t>(std::clamp(2 * expected + one_row, range.first, range.second));
}

// An induced job keeps only some of the edges that it reads.
std::uint64_t result_bytes_an_edge(const kernels::Job& job) {
  return job.induced ? 0 : (job.edge_ids ? 3 : 2) * sizeof(std::int64_t);
}

std::uint64_t most_edges(const kernels::Job& job, const Allowance& allowance) {
  const std::uint64_t each = result_bytes_an_edge(job);
  return each == 0 ? allowance.edges : std::min(allowance.edges, allowance.result_bytes / each);
}

// Plans the hops from `first` on, within what is left. `rows` and `nodes` are what that hop is
// expected to start with.
void plan_from(kernels::Job& job, std::size_t first, double rows, double nodes,
               const GraphShape& shape, std::uint64_t edges_left, std::uint64_t scores_left) {
  for (std::size_t hop = first; hop < job.hops.size(); ++hop) {
    auto& [rule, capacity] = job.hops[hop];
    const kernels::RowPlan widest = kernels::plan_row(rule, job.graph.max_degree);
    std::uint64_t worst = job.max_rows(hop) * widest.count;
    // Only a repeated seed, or another tree, can take an edge twice.
    if (!rule.replace && !job.disjoint) {
      worst = std::min(worst, shape.num_edges + job.seeds.size() * widest.count);
    }

    const double degree = hop == 0 ? shape.mean_degree : shape.mean_source_degree;
    const double most = widest.count;
    const double expected = rows * (rule.replace ? most : std::min(most, degree));
    capacity.edges = static_cast<kernels::Position>(
        std::min({worst, with_margin(expected, most, kEstimatedEdges), edges_left}));
    const std::uint32_t most_scores = kernels::scores_for(widest, job.graph.max_degree);
    capacity.scores =
        std::min({job.max_rows(hop) * most_scores,
                  with_margin(rows * degree, most_scores, kEstimatedScores), scores_left});
    edges_left -= capacity.edges;
    scores_left -= capacity.scores;

    const double found =
        job.disjoint ? expected : std::min(expected, static_cast<double>(job.graph.num_nodes));
    nodes += found;
    rows = job.frontier == kernels::Frontier::all ? nodes : found;
  }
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
        fmt::format(
            "the request passes over {} column entries or more, and the daemon allows {}. "
            "Use fewer seeds, or 'uniform' with fanouts up to {}, or raise limits.scored_entries "
            "in the daemon's configuration.",
            scores, allowance.scores, kernels::kMaxFloydFanout));
  }
}

}  // namespace

GraphShape measure_shape(std::uint64_t num_nodes, std::uint64_t num_edges,
                         std::span<const kernels::NodeId> sources,
                         const std::function<kernels::ColumnOffset(kernels::NodeId)>& degree_of) {
  if (num_edges == 0) return {};
  const double mean_degree = static_cast<double>(num_edges) / static_cast<double>(num_nodes);
  if (sources.empty()) return {num_edges, mean_degree, mean_degree};
  constexpr std::uint64_t kProbes = 4096;
  double degrees = 0;
  for (std::uint64_t probe = 0; probe < kProbes; ++probe) {
    degrees += degree_of(sources[kernels::random_bits(0, probe) % sources.size()]);
  }
  return {num_edges, mean_degree, degrees / kProbes};
}

void plan_capacities(kernels::Job& job, const GraphShape& shape, const Allowance& allowance) {
  const auto seeds = static_cast<double>(job.seeds.size());
  plan_from(job, 0, seeds, seeds, shape, most_edges(job, allowance), allowance.scores);
}

void raise_capacities(kernels::Job& job, const kernels::Outcome& outcome, std::size_t hop,
                      const GraphShape& shape, const Allowance& allowance) {
  std::uint64_t edges = 0;
  std::uint64_t scores = 0;
  for (std::size_t done = 0; done <= hop; ++done) {
    const kernels::Progress& wanted = outcome[done + 1];
    edges += wanted.edges_wanted;
    scores += wanted.scores_wanted;
    job.hops[done].capacity = {static_cast<kernels::Position>(wanted.edges_wanted),
                               wanted.scores_wanted};
  }
  check_allowance(job, edges, scores, allowance);
  const auto found = static_cast<double>(job.max_sources(job.hops[hop].capacity.edges));
  const double nodes = outcome[hop].node_end + found;
  plan_from(job, hop + 1, job.frontier == kernels::Frontier::all ? nodes : found, nodes, shape,
            most_edges(job, allowance) - edges, allowance.scores - scores);
}

}  // namespace hopd::daemon
