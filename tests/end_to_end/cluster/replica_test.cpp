// With replicas, a lost rank costs no batch, and comes back from an empty disk.
#include "tests/end_to_end/cluster/labelled_graph.h"

namespace hopd::test {
namespace {

using testing::HasSubstr;

constexpr int kRanks = 4;

class Replicas : public InACluster {
 protected:
  void SetUp() override {
    InACluster::SetUp();
    if (IsSkipped()) return;
    cluster_ = std::make_unique<PrivateCluster>(
        kRanks, config(),
        transport() + (uses_nccl() ? "deadline = 10" : "deadline = 3") + "\nrow_cache = 0");
  }

  PrivateDaemon& rank(int number) { return (*cluster_)[number]; }

  // A stream would hide a passing error by asking again, unless it may not wait.
  Graph open(int number) {
    return rank(number).connect({.reconnect_wait = std::chrono::seconds(0)}).graph("g");
  }

  Graph load(Partitioner method = Partitioner::hash, int replicas = 2, IdView copied = {}) {
    return graph_.load(rank(0).connect(),
                       {.method = method, .copied = copied, .replicas = replicas});
  }

  // Calls `fault` a third of the way through.
  std::vector<Sample> epoch(
      const Graph& graph, Device on, const std::function<void()>& fault = [] {}) {
    std::vector<Sample> samples;
    Stream stream = graph.stream(seeds_, LabelledGraph::options(on), {.batch_size = 10});
    while (const std::optional<Batch> batch = stream.next()) {
      samples.push_back(graph_.checked(*batch));
      if (samples.size() == seeds_.size() / 30) fault();
    }
    return samples;
  }

  std::vector<Sample> expected() {
    return epoch(graph_.load(shared_daemon(kCpu.config).connect(), {}, "alone"), Device::cpu());
  }

  void come_back(int number, bool with_disk) {
    if (!with_disk) std::filesystem::remove_all(rank(number).state_dir());
    cluster_->restart(number);
    cluster_->wait_until_all_are_up();
    ASSERT_TRUE(eventually([&] { return !rank(number).connect().list().empty(); }));
  }

  std::unique_ptr<PrivateCluster> cluster_;
  const LabelledGraph graph_{skewed_edges(3000, 40'000, 1)};
  const Ids seeds_ = first_ids(3000);
};

TEST_P(Replicas, AStreamCarriesOnWhileEachRankInTurnIsKilledAndLosesItsDisk) {
  const std::vector<Sample> wanted = expected();
  const Ids copied{0, 1, 2, 3, 2999};
  const std::vector<Part> parts = load(Partitioner::hash, 2, copied).info().parts;
  for (int victim = 0; victim < kRanks; ++victim) {
    SCOPED_TRACE(victim);
    const Graph graph = open((victim + 2) % kRanks);
    EXPECT_EQ(epoch(graph, device(), [&] { rank(victim).stop(SIGKILL); }), wanted);
    EXPECT_EQ(epoch(graph, device(), [&] { come_back(victim, false); }), wanted);
    EXPECT_EQ(open(victim).info().host_bytes, parts[victim].host_bytes);
    EXPECT_EQ(epoch(open(victim), device()), wanted);
  }
}

TEST_P(Replicas, AStreamCarriesOnWhileARankIsStopped) {
  const std::vector<Sample> wanted = expected();
  load(Partitioner::range);
  for (const int victim : {0, 3}) {
    EXPECT_EQ(epoch(open(1), device(), [&] { rank(victim).process().signal(SIGSTOP); }), wanted);
    rank(victim).process().signal(SIGCONT);
    EXPECT_EQ(epoch(open(victim), device()), wanted);
    cluster_->wait_until_all_are_up();
  }
}

TEST_P(Replicas, OnlyTheLossOfEveryHolderOfAPartFailsAJob) {
  const std::vector<Sample> wanted = expected();
  load(Partitioner::hash, 3);
  const Graph graph = open(0);
  rank(1).stop(SIGKILL);
  rank(2).stop(SIGKILL);
  EXPECT_EQ(epoch(graph, device()), wanted);
  rank(3).stop(SIGKILL);
  EXPECT_THAT(failure(ErrorCode::peer_unavailable, [&] { epoch(graph, device()); }),
              HasSubstr("is down"));
}

TEST_P(Replicas, ChangesAreRefusedWhileARankIsAwayOrCannotRefill) {
  const Graph graph = load();
  const Ids ends{5};
  const auto update = [&] {
    graph.update({.edges = {{.sources = ends,
                             .targets = ends,
                             .attrs = {{{{"mark", DType::int64, {1}}, ends.data()}}}}}});
  };
  rank(1).stop(SIGKILL);
  rank(2).stop(SIGKILL);
  std::filesystem::remove_all(rank(1).state_dir());
  cluster_->restart(1);
  failure(ErrorCode::peer_unavailable, update);
  failure(ErrorCode::peer_unavailable, [&] { load(Partitioner::range); });
  const Client lacking = rank(1).connect();
  ASSERT_TRUE(eventually([&] { return !lacking.status().unserved.empty(); }));
  EXPECT_THAT(failure(ErrorCode::peer_unavailable, [&] { lacking.graph("g"); }),
              HasSubstr("refilling"));

  come_back(2, true);
  ASSERT_TRUE(eventually([&] { return lacking.status().unserved.empty(); }));
  EXPECT_EQ(lacking.graph("g").info().version, graph.info().version);
  update();
  EXPECT_EQ(lacking.graph("g").num_edges(), graph.num_edges() + 1);
}

TEST_P(Replicas, ColumnsAndAttributesLongerThanAMessageAreRefilled) {
  Edges star{4};
  for (int i = 0; i < 1'200'000; ++i) star.add(i % 4, 2);
  const LabelledGraph graph(star);
  const SampleOptions all{.fanouts = {-1},
                          .edge_ids = true,
                          .device = device(),
                          .node_attrs = {"x"},
                          .edge_attrs = {"mark"}};
  const Ids hub{2};
  for (const Partitioner method : {Partitioner::range, Partitioner::automatic}) {
    const Sample before = graph.checked(
        graph.load(rank(0).connect(), {.method = method, .replicas = 2}).sample(hub, all));
    rank(3).stop(SIGKILL);
    come_back(3, false);
    EXPECT_TRUE(graph.checked(open(3).sample(hub, all)) == before);
  }
}

TEST_P(Replicas, AreNeverSilentlyFewerThanAsked) {
  EXPECT_THAT(failure(ErrorCode::invalid_argument, [&] { load(Partitioner::hash, kRanks + 1); }),
              HasSubstr("from 1 to the count of ranks, 4"));
  EXPECT_EQ(load(Partitioner::hash, 1).info().replicas, 1);
  const GraphInfo anywhere = load(Partitioner::automatic, 2).info();
  EXPECT_TRUE(anywhere.parts.empty());
  EXPECT_EQ(load(Partitioner::hash, 2).info().replicas, 2);
}

INSTANTIATE_TEST_SUITE_P(, Replicas, testing::Values(kCpuCluster, kGpuCluster), mode_name);

}  // namespace
}  // namespace hopd::test
