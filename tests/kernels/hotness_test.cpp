#include "kernels/hotness.h"

#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "tests/kernels/rig.h"

namespace hopd::test {
namespace {

using Chances = std::vector<float>;
using Fanouts = std::vector<std::uint32_t>;

class Hotness : public OnEachBackend {
 protected:
  static Chances compute(const Edges& edges, const Chances& seeds, const Fanouts& fanouts,
                         bool undirected = false, Backend backend = GetParam()) {
    const std::vector<kernels::NodeId> sources(edges.sources.begin(), edges.sources.end());
    const std::vector<kernels::NodeId> targets(edges.targets.begin(), edges.targets.end());
    std::vector<kernels::ColumnOffset> degrees(edges.num_nodes);
    for (std::size_t i = 0; i < sources.size(); ++i) {
      ++degrees[targets[i]];
      if (undirected && sources[i] != targets[i]) ++degrees[sources[i]];
    }
    const kernels::EdgeListView graph{sources, targets, degrees, undirected};
#ifdef HOPD_WITH_CUDA
    if (backend == Backend::cuda) return kernels::hotness_on_gpu(0, graph, seeds, fanouts);
#endif
    EXPECT_NE(backend, Backend::cuda);
    return kernels::hotness_on_cpu(graph, seeds, fanouts);
  }

  // Each node is a seed with its own chance. Every node so far is expanded, as the formula has it.
  void expect_frequencies(const Edges& tree, const Chances& seeds, const Fanouts& fanouts) {
    constexpr int kBursts = 300;
    constexpr double kBatches = kBursts * kernels::kMaxBurstJobs;
    const kernels::GraphView* const graph = rig().place(Reference(tree));
    std::mt19937_64 random(1);
    std::vector<double> counts(tree.num_nodes);
    for (int burst = 0; burst < kBursts; ++burst) {
      std::vector<kernels::Job> jobs;
      while (jobs.size() < kernels::kMaxBurstJobs) {
        Question question{{}, {fanouts.begin(), fanouts.end()}, Draw::distinct, true};
        for (std::int64_t node = 0; node < tree.num_nodes; ++node) {
          if (std::bernoulli_distribution(seeds[node])(random)) question.seeds.push_back(node);
        }
        jobs.push_back(job_for(graph, question, Strategy::uniform, 200, random()));
      }
      for (const Sample& sample : rig().run(jobs)) {
        for (const std::int64_t node : sample.node) ++counts[node];
      }
    }
    const Chances hotness = compute(tree, seeds, fanouts);
    for (std::int64_t node = 0; node < tree.num_nodes; ++node) {
      const double deviation = std::sqrt(hotness[node] * (1 - hotness[node]) / kBatches);
      EXPECT_NEAR(counts[node] / kBatches, hotness[node], 4.5 * deviation + 1e-6)
          << "node " << node;
    }
  }
};

// The root has 7 children, and child i has 2i of its own.
Edges uneven_tree() {
  Edges tree{8};
  for (std::int64_t child = 1; child <= 7; ++child) {
    tree.add(child, 0);
    for (int i = 0; i < 2 * child; ++i) tree.add(tree.num_nodes++, child);
  }
  return tree;
}

TEST_P(Hotness, IsTheSampledFrequencyOnATreeFromItsRoot) {
  Chances seeds(uneven_tree().num_nodes);
  seeds[0] = 1;
  expect_frequencies(uneven_tree(), seeds, {2, 3});
}

TEST_P(Hotness, IsTheSampledFrequencyOnATreeFromRandomSeeds) {
  expect_frequencies(uneven_tree(), Chances(uneven_tree().num_nodes, 0.3F), {3});
}

TEST_P(Hotness, FollowsTheFormulaOnAnyGraphWithTheCpusBits) {
  const Edges edges = skewed_edges(2000, 30'000, 3);
  Chances seeds(edges.num_nodes, 1e-3F);
  seeds[5] = 1;
  seeds[6] = 0;
  const Fanouts fanouts{4, 0, kernels::kWholeColumn, 2};

  const Reference reference(edges);
  std::vector<double> expected(seeds.begin(), seeds.end());
  for (const double fanout : fanouts) {
    std::vector<double> missed(expected.size(), 1);
    for (std::size_t i = 0; i < edges.sources.size(); ++i) {
      const auto degree = static_cast<double>(reference.column(edges.targets[i]).size());
      missed[edges.sources[i]] *= 1 - expected[edges.targets[i]] * std::min(1.0, fanout / degree);
    }
    for (std::size_t v = 0; v < missed.size(); ++v) expected[v] = 1 - (1 - expected[v]) * missed[v];
  }
  const Chances found = compute(edges, seeds, fanouts);
  EXPECT_THAT(found, testing::Pointwise(testing::DoubleNear(1e-5), expected));
  EXPECT_EQ(found, compute(edges, seeds, fanouts, false, Backend::one_thread));
}

TEST_P(Hotness, OfAnUndirectedGraphIsThatOfBothDirections) {
  const Edges edges = skewed_edges(500, 3000, 4);
  Edges both = edges;
  for (std::size_t i = 0; i < edges.sources.size(); ++i) {
    if (edges.sources[i] != edges.targets[i]) both.add(edges.targets[i], edges.sources[i]);
  }
  const Chances seeds(500, 0.01F);
  EXPECT_EQ(compute(edges, seeds, {3, 2}, true), compute(both, seeds, {3, 2}));
}

TEST(HotnessOfColumns, IsThatOfTheEdgeListOnAnyThreads) {
  const Edges edges = skewed_edges(50'000, 200'000, 5);
  const Reference reference(edges);
  std::vector<kernels::EdgeOffset> offsets{0};
  std::vector<kernels::NodeId> sources;
  std::vector<kernels::NodeId> targets;
  std::vector<kernels::ColumnOffset> degrees;
  for (kernels::NodeId node = 0; node < edges.num_nodes; ++node) {
    for (const std::int64_t edge : reference.column(node))
      sources.push_back(static_cast<kernels::NodeId>(edges.sources[edge]));
    targets.resize(sources.size(), node);
    degrees.push_back(static_cast<kernels::ColumnOffset>(sources.size() - offsets.back()));
    offsets.push_back(sources.size());
  }
  kernels::CscView csc{};
  csc.offsets = offsets.data();
  csc.sources = sources.data();
  csc.num_nodes = static_cast<kernels::NodeId>(edges.num_nodes);
  const Chances seeds(edges.num_nodes, 0.01F);
  const Fanouts fanouts{3, 2};
  EXPECT_EQ(kernels::hotness_on_cpu(csc, seeds, fanouts, 3),
            kernels::hotness_on_cpu({sources, targets, degrees}, seeds, fanouts));
}

INSTANTIATE_TEST_SUITE_P(, Hotness, testing::Values(Backend::one_thread, Backend::cuda),
                         backend_name);

}  // namespace
}  // namespace hopd::test
