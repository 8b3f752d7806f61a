#include <csignal>
#include <thread>

#include "tests/end_to_end/fixture.h"
#include "tests/support/chi_square.h"

namespace hopd::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class Sampling : public InEachMode {
 protected:
  static Sample draw(const Graph& graph, const Ids& seeds, SampleOptions options) {
    options.edge_ids = true;
    options.device = device();
    const Batch batch = graph.sample(seeds, options);
    EXPECT_EQ(batch.node.device(), device());
    return contents(batch);
  }
};

TEST_P(Sampling, RepeatedSeedsAreNotMerged) {
  const Graph graph = load(connect(), small_tree());
  EXPECT_EQ(
      draw(graph, {0, 0, 1}, {.fanouts = {-1}, .strategy = Strategy::first}),
      (Sample{{0, 0, 1, 2, 3}, {2, 3, 2, 3, 4}, {0, 0, 1, 1, 2}, {0, 1, 0, 1, 2}, {3, 2}, {5}}));
}

TEST_P(Sampling, AnEmptyColumnOrNoSeedsGiveAValidEmptySample) {
  const Graph graph = load(connect(), small_tree());
  EXPECT_EQ(draw(graph, {4, 2}, {.fanouts = {2, 2}, .replace = true}),
            (Sample{{4, 2}, {}, {}, {}, {2, 0, 0}, {0, 0}}));
  EXPECT_EQ(draw(graph, {}, {.fanouts = {2}}), (Sample{{}, {}, {}, {}, {0, 0}, {0}}));
  EXPECT_EQ(draw(load(connect(), Edges{}), {}, {}), (Sample{{}, {}, {}, {}, {0}, {}}));
}

TEST_P(Sampling, ABadRequestIsNamedAndTheNextSucceeds) {
  const Graph graph = load(connect(), small_tree());
  const auto refusal = [&](ErrorCode code, const Ids& seeds, const SampleOptions& options) {
    return failure(code, [&] { draw(graph, seeds, options); });
  };
  for (const std::int64_t bad : Ids{5, 100'000, -1, std::int64_t{1} << 32}) {
    EXPECT_THAT(refusal(ErrorCode::node_out_of_range, {0, bad}, {.fanouts = {2}}),
                HasSubstr("seeds[1] is " + std::to_string(bad)));
  }
  EXPECT_THAT(refusal(ErrorCode::invalid_argument, {0}, {.fanouts = {2, -2}}),
              HasSubstr("fanouts[1] is -2"));
  EXPECT_THAT(refusal(ErrorCode::invalid_argument, {0},
                      {.fanouts = {2}, .strategy = Strategy::reservoir, .replace = true}),
              AllOf(HasSubstr("replace"), HasSubstr("reservoir")));
  EXPECT_THAT(refusal(ErrorCode::limit_exceeded, {0}, {.fanouts = Ids(33, 1)}),
              HasSubstr("limits.hops"));
  EXPECT_THAT(refusal(ErrorCode::limit_exceeded, Ids(9'000'000), {}), HasSubstr("limits.seeds"));
  for (const std::int64_t fanout : Ids{300'000'000, 0xffffffff, std::int64_t{1} << 62}) {
    EXPECT_THAT(refusal(ErrorCode::limit_exceeded, {0}, {.fanouts = {fanout}, .replace = true}),
                HasSubstr("limits.sample_edges"));
  }
  EXPECT_EQ(draw(graph, {0}, {.fanouts = {std::int64_t{1} << 62}}).node, (Ids{0, 1, 2}));
}

TEST_P(Sampling, EveryStrategySatisfiesTheReferenceWithTheCpusBytes) {
  const Reference reference(skewed_edges(20'000, 300'000, 5));
  const Graph graph = load(connect(), reference.edges());
  const Graph on_cpu =
      load(shared_daemon("device = 'cpu'\nthreads = 1").connect(), reference.edges());
  Ids seeds = first_ids(200);
  seeds.insert(seeds.end(), {0, 0, 19'999, 7});
  for (const auto& [strategy, how] : {std::pair{Strategy::first, Draw::first},
                                      {Strategy::uniform, Draw::distinct},
                                      {Strategy::uniform, Draw::with_replacement},
                                      {Strategy::reservoir, Draw::distinct}}) {
    for (const Ids& fanouts : {Ids{15, 10, 5}, Ids{100, 0, 2}, Ids{1, -1}}) {
      for (const Frontier frontier : {Frontier::newest, Frontier::all}) {
        const SampleOptions options{fanouts,  strategy, how == Draw::with_replacement,
                                    frontier, true,     3};
        const Sample sample = draw(graph, seeds, options);
        EXPECT_TRUE(reference.allows({seeds, fanouts, how, frontier == Frontier::all}, sample));
        EXPECT_EQ(sample, contents(on_cpu.sample(seeds, options)));
      }
    }
  }
  const Traffic traffic = bench::cluster_status(connect()).traffic;
  EXPECT_EQ(traffic.remote_rows > 0, GetParam().ranks > 1);
  EXPECT_EQ((GetParam().needs_gpu ? traffic.nccl_bytes : traffic.zeromq_bytes) > 0,
            GetParam().ranks > 1);
}

// Most nodes have no edge, so any estimate is far below what the hub brings, in two hops running.
TEST_P(Sampling, AJobThatOutgrowsItsEstimateIsWhole) {
  Edges edges = star(400'000);
  for (std::int64_t i = 0; i < 400'000; ++i) edges.add(i, 1);
  const Reference reference(edges);
  const Question question{{0, 0, 0}, {-1, -1}, Draw::first, true};
  EXPECT_TRUE(reference.allows(question, draw(load(connect(), edges), question.seeds,
                                              {.fanouts = {-1, -1}, .frontier = Frontier::all})));
}

TEST_P(Sampling, ARequestThatWouldHoldTheEngineForMinutesIsRefused) {
  const Graph graph = load(connect(), star(400'000));
  const SampleOptions options{.fanouts = {2}, .strategy = Strategy::reservoir};
  EXPECT_THAT(failure(ErrorCode::limit_exceeded, [&] { draw(graph, Ids(200'000, 0), options); }),
              HasSubstr("limits.scored_entries"));
  EXPECT_EQ(draw(graph, Ids(20, 0), options).edge.size(), 40);
}

TEST_P(Sampling, EveryPairIsDrawnEquallyOften) {
  const Graph graph = load(connect(), star(4));
  for (const auto& [strategy, replace] : {std::pair{Strategy::uniform, false},
                                          {Strategy::reservoir, false},
                                          {Strategy::uniform, true}}) {
    std::map<std::pair<std::int64_t, std::int64_t>, std::int64_t> pairs;
    for (std::uint64_t seed = 0; seed < 60; ++seed) {
      const Ids edge = draw(graph, Ids(1000, 0), {{2}, strategy, replace, {}, true, seed}).edge;
      for (std::size_t i = 0; i < edge.size(); i += 2) {
        ++pairs[replace || edge[i] < edge[i + 1] ? std::pair(edge[i], edge[i + 1])
                                                 : std::pair(edge[i + 1], edge[i])];
      }
    }
    EXPECT_TRUE(equally_likely(pairs, replace ? 16 : 6));
  }
  EXPECT_EQ(draw(graph, {0}, {.fanouts = {9}, .replace = true}).edge.size(), 9);
}

TEST_P(Sampling, AChosenSeedDrawsTheSameBatchAgain) {
  const Graph graph = load(connect(), star(1000));
  const Batch first = graph.sample({0}, {.fanouts = {20}, .device = device()});
  const Batch second = graph.sample({0}, {.fanouts = {20}, .device = device()});
  EXPECT_NE(contents(first), contents(second));
  EXPECT_EQ(contents(graph.sample({0}, {.fanouts = {20}, .seed = first.seed})), contents(first));
  EXPECT_TRUE(first.edge.empty());
  EXPECT_EQ(first.col.data(), first.row.data() + 20);
}

TEST_P(Sampling, SubgraphsEqualTheReference) {
  const Reference reference(skewed_edges(3000, 100'000, 6));
  const Graph graph = load(connect(), reference.edges());
  for (const Ids& nodes : {Ids{}, Ids{2999}, Ids{9, 0, 2500, 3, 1}, first_ids(3000)}) {
    EXPECT_EQ(contents(graph.subgraph(nodes, {.edge_ids = true, .device = device()})),
              reference.subgraph(nodes));
  }
  EXPECT_THAT(failure(ErrorCode::invalid_argument, [&] { graph.subgraph({4, 7, 4}); }),
              HasSubstr("node 4 is given twice"));
  failure(ErrorCode::invalid_argument, [&] { graph.subgraph({7, 7}); });
}

TEST_P(Sampling, MoreRequestsThanFitInFlightAreCollectedInAnyOrder) {
  const Graph graph = load(connect(), star(2000));
  std::vector<PendingBatch> pending;
  pending.reserve(1500);
  for (std::int64_t fanout = 0; fanout < 1500; ++fanout) {
    pending.push_back(graph.sample_async({0}, {.fanouts = {fanout % 50}, .device = device()}));
  }
  ASSERT_TRUE(eventually([&] { return pending.back().ready(); }));
  for (std::size_t i = pending.size(); i-- > 0;) ASSERT_EQ(pending[i].get().row.size(), i % 50);
  failure(ErrorCode::invalid_argument, [&] { pending.front().get(); });
}

TEST_P(Sampling, ThreadsShareOneClient) {
  const Graph graph = load(connect(), skewed_edges(1000, 20'000, 7));
  const auto sample = [&](std::uint64_t seed) {
    return draw(graph, first_ids(20), {.fanouts = {5, 5}, .seed = seed % 5});
  };
  const std::array expected{sample(0), sample(1), sample(2), sample(3), sample(4)};
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (std::uint64_t seed = 0; seed < 100; ++seed) ASSERT_EQ(sample(seed), expected[seed % 5]);
    });
  }
}

INSTANTIATE_TEST_SUITE_P(, Sampling,
                         testing::Values(kCpu, kGpu, kGpuToHost, kGpuPinned, kGpuTwoEngines,
                                         kCpuCluster, kGpuCluster, kGpuClusterPinned,
                                         kGpuClusterTwoEngines),
                         mode_name);

class SameBytes : public InEachMode {};

TEST_P(SameBytes, WithAnyThreadsIdleOrBusyAndAfterARestart) {
  const auto sample = [](const Graph& graph, Device where) {
    return contents(graph.sample(
        first_ids(1024), {.fanouts = {10, 10}, .edge_ids = true, .seed = 7, .device = where}));
  };
  const Sample expected =
      sample(load(shared_daemon("device = 'cpu'\nthreads = 1").connect(), large_random_edges()),
             Device::cpu());
  const std::string settings = GetParam().needs_gpu ? config() : "device = 'cpu'\nthreads = 8";
  PrivateDaemon daemon(settings);
  const Graph graph = load(daemon.connect(), large_random_edges());
  EXPECT_EQ(sample(graph, device()), expected);
  {
    const std::jthread busy([&](const std::stop_token& stop) {
      const Graph other = daemon.connect().graph("g");
      while (!stop.stop_requested()) {
        contents(other.stream(first_ids(4000), {.fanouts = {5, 5}}, {.batch_size = 100}));
      }
    });
    for (int i = 0; i < 10; ++i) EXPECT_EQ(sample(graph, device()), expected);
  }
  EXPECT_EQ(daemon.stop(SIGTERM), 0);
  daemon.start(settings);
  EXPECT_EQ(sample(graph, device()), expected);
}

INSTANTIATE_TEST_SUITE_P(, SameBytes, testing::Values(kCpu, kGpu), mode_name);

TEST(Devices, ACpuDaemonRefusesGpuResults) {
  const Client client = shared_daemon(kCpu.config).connect();
  const Graph graph = load(client, small_tree());
  EXPECT_TRUE(client.serves(Device::cpu()));
  EXPECT_FALSE(client.serves(Device::cuda()));
  EXPECT_THAT(failure(ErrorCode::device_unavailable,
                      [&] { graph.sample({0}, {.device = Device::cuda()}); }),
              HasSubstr("on the CPU"));
}

}  // namespace
}  // namespace hopd::test
