#include "libclient/partition/by_metis.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <hopd/error.h>
#include <metis.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <limits>
#include <numeric>

#include "shm/segment.h"

namespace hopd::partition {
namespace {

// METIS takes a symmetric graph without loops or repeats, and does not check.
struct CleanGraph {
  std::vector<idx_t> offsets;
  std::vector<idx_t> neighbours;
  std::vector<idx_t> weights;  // For each node: 1, then its in-degree.
};

void require_fits(std::uint64_t count) {
  constexpr auto kMost = static_cast<std::uint64_t>(std::numeric_limits<idx_t>::max());
  if (count < kMost) return;
  throw Error(ErrorCode::limit_exceeded,
              fmt::format("this METIS counts to {}, and the graph needs {}, with each edge listed "
                          "both ways. Use `partition hotness` or hash."_marked,
                          kMost, count));
}

CleanGraph clean_copy(const Topology& graph) {
  require_fits(std::max(2 * std::uint64_t{graph.num_nodes()}, graph.num_edges()));
  const auto each_way = [&edges = graph.edges()](auto visit) {
    for (std::size_t i = 0; i < edges.sources.size(); ++i) {
      if (edges.sources[i] == edges.targets[i]) continue;
      visit(edges.sources[i], edges.targets[i]);
      visit(edges.targets[i], edges.sources[i]);
    }
  };
  std::vector<std::uint64_t> ends(graph.num_nodes() + std::size_t{1});
  each_way([&](std::uint32_t node, std::uint32_t /*other*/) { ++ends[node + 1]; });
  std::inclusive_scan(ends.begin(), ends.end(), ends.begin());
  CleanGraph clean{.offsets = {0}, .neighbours = std::vector<idx_t>(ends.back())};
  each_way([&](std::uint32_t node, std::uint32_t other) {
    clean.neighbours[ends[node]++] = static_cast<idx_t>(other);
  });

  const std::span all(clean.neighbours);
  std::uint64_t kept = 0;
  for (std::uint32_t node = 0; node < graph.num_nodes(); ++node) {
    const std::uint64_t begin = node == 0 ? 0 : ends[node - 1];
    const std::span list = all.subspan(begin, ends[node] - begin);
    std::ranges::sort(list);
    for (const idx_t other : std::span(list.begin(), std::ranges::unique(list).begin())) {
      all[kept++] = other;
    }
    require_fits(kept);
    clean.offsets.push_back(static_cast<idx_t>(kept));
    clean.weights.insert(clean.weights.end(), {1, static_cast<idx_t>(graph.degree(node))});
  }
  clean.neighbours.resize(kept);
  return clean;
}

bool run_metis(CleanGraph& graph, idx_t ranks, idx_t* owners) {
  auto nodes = static_cast<idx_t>(graph.offsets.size() - 1);
  idx_t constraints = 2;
  std::array<real_t, 2> tolerances{1.05F, 1.05F};
  idx_t cut = 0;
  return METIS_PartGraphKway(&nodes, &constraints, graph.offsets.data(), graph.neighbours.data(),
                             graph.weights.data(), nullptr, nullptr, &ranks, nullptr,
                             tolerances.data(), nullptr, &cut, owners) == METIS_OK;
}

// Forks, because METIS sets signal handlers, prints to standard output, and may exit.
bool run_metis_apart(CleanGraph& graph, idx_t ranks, idx_t* shared_owners) {
  const pid_t child = fork();
  if (child < 0) shm::throw_errno("starting METIS");
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
    _exit(run_metis(graph, ranks, shared_owners) ? 0 : 1);
  }
  int status = -1;
  shm::uninterrupted([&] { return waitpid(child, &status, 0); });
  return status == 0;
}

}  // namespace

Nodes owners_by_metis(const Topology& graph, std::uint32_t ranks) {
  Nodes owners(graph.num_nodes());
  CleanGraph clean = ranks > 1 ? clean_copy(graph) : CleanGraph{};
  // METIS divides by zero on some such trivial graphs, and could not do better anyway.
  if (clean.neighbours.empty() || graph.num_nodes() <= ranks) {
    for (std::uint32_t node = 0; node < owners.size(); ++node) owners[node] = node % ranks;
    return owners;
  }
  const auto shared =
      shm::Segment::create("hopd-metis", owners.size() * sizeof(idx_t), shm::Access::read_only);
  auto* const found = reinterpret_cast<idx_t*>(shared.bytes().data());
  if (!run_metis_apart(clean, static_cast<idx_t>(ranks), found)) {
    throw Error(
        ErrorCode::out_of_memory,
        "METIS failed, most likely for lack of memory. Use `partition hotness` or hash."_marked);
  }
  std::copy_n(found, owners.size(), owners.begin());
  return owners;
}

}  // namespace hopd::partition
