#include "daemon/engine/capacity.h"

#include <fmt/format.h>
#include <hopd/error.h>

#include <algorithm>

namespace hopd::daemon {
namespace {

// Up to this, room for the worst case costs less than the chance of a rerun.
constexpr std::uint64_t kSmallHop = std::uint64_t{1} << 20;

// Past this, an overflow is the cheaper way to learn a hop's size.
constexpr double kLargestEstimate = 1 << 25;

// Plans the hops from `first` on. `rows` and `nodes` are what it is expected to start with.
void plan_from(kernels::Job& job, std::size_t first, double rows, double nodes,
               const GraphShape& shape, std::uint64_t room) {
  for (std::size_t hop = first; hop < job.hops.size(); ++hop) {
    const kernels::PickRule rule = job.hops[hop].rule;
    const std::uint64_t widest = kernels::plan_row(rule, job.graph.max_degree).count;
    std::uint64_t worst = job.max_rows(hop) * widest;
    // Only a repeated seed can take an edge twice.
    if (!rule.replace) worst = std::min(worst, shape.num_edges + job.seeds.size() * widest);

    const double degree = hop == 0 ? shape.mean_degree : shape.mean_source_degree;
    const auto most = static_cast<double>(widest);
    const double expected = rows * (rule.replace ? most : std::min(most, degree));
    const auto estimate =
        static_cast<std::uint64_t>(std::min(2 * expected + most, kLargestEstimate));
    const std::uint64_t capacity = std::min({worst, std::max(estimate, kSmallHop), room});
    job.hops[hop].edge_capacity = static_cast<kernels::Position>(capacity);
    room -= capacity;

    const double found = std::min(expected, static_cast<double>(job.graph.num_nodes));
    nodes += found;
    rows = job.frontier == kernels::Frontier::all ? nodes : found;
  }
}

}  // namespace

GraphShape measure_shape(kernels::CscView graph, std::uint64_t num_edges) {
  if (num_edges == 0) return {};
  constexpr std::uint64_t kProbes = 4096;
  double degrees = 0;
  for (std::uint64_t probe = 0; probe < kProbes; ++probe) {
    degrees += graph.column(graph.sources[kernels::random_bits(0, probe) % num_edges]).degree;
  }
  return {num_edges, static_cast<double>(num_edges) / graph.num_nodes, degrees / kProbes};
}

void plan_capacities(kernels::Job& job, const GraphShape& shape, std::uint64_t max_edges) {
  const auto seeds = static_cast<double>(job.seeds.size());
  plan_from(job, 0, seeds, seeds, shape, max_edges);
}

void raise_capacities(kernels::Job& job, const kernels::Outcome& outcome, std::size_t hop,
                      const GraphShape& shape, std::uint64_t max_edges) {
  std::uint64_t edges = 0;
  for (std::size_t done = 0; done <= hop; ++done) {
    edges += outcome[done + 1].edges_wanted;
    job.hops[done].edge_capacity = static_cast<kernels::Position>(outcome[done + 1].edges_wanted);
  }
  if (edges > max_edges) {
    throw Error(ErrorCode::limit_exceeded,
                fmt::format("the request reaches {} edges or more by hop {}, and the daemon allows "
                            "{}. Use fewer seeds or smaller fanouts, or raise limits.sample_edges "
                            "in the daemon's configuration.",
                            edges, hop + 1, max_edges));
  }
  const double found = std::min(job.hops[hop].edge_capacity, job.graph.num_nodes);
  const double nodes = outcome[hop].node_end + found;
  plan_from(job, hop + 1, job.frontier == kernels::Frontier::all ? nodes : found, nodes, shape,
            max_edges - edges);
}

}  // namespace hopd::daemon
