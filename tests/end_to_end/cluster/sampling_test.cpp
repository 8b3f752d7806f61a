// Sampling across ranks. sampling_test.cpp runs every strategy on a cluster too.
#include <future>
#include <set>
#include <thread>

#include "tests/end_to_end/cluster/fixture.h"

namespace hopd::test {
namespace {

using testing::HasSubstr;

class Cluster : public InACluster {};

TEST_P(Cluster, ASampleDoesNotGrowWithTheRanks) {
  const Sample expected = draw_alone(star(128), {0}, {3});
  ASSERT_EQ(std::set(expected.edge.begin(), expected.edge.end()).size(), 3);
  for (int ranks = 1; ranks <= 4; ++ranks) {
    PrivateCluster& cluster = cluster_of(ranks);
    const Ids last_rank(129, ranks - 1);
    for (const Partitioning& partition :
         {Partitioning{Partitioner::range}, {Partitioner::hash}, {Partitioner::table, last_rank}}) {
      load_split(cluster[ranks - 1].connect(), star(128), partition);
      const Traffic before = cluster.traffic();
      for (int rank = 0; rank < ranks; ++rank) {
        EXPECT_EQ(draw(cluster[rank].connect().graph("g"), {0}, {3}), expected);
      }
      EXPECT_EQ((cluster.traffic() - before).remote_rows, ranks - 1);
    }
  }
}

TEST_P(Cluster, AnEmptyFrontierOrAnEmptyRankIsNoFault) {
  PrivateCluster& cluster = cluster_of(3);
  const Ids owners(5, 0);
  const Graph graph = load_split(cluster[2].connect(), small_tree(), {Partitioner::table, owners});
  const Traffic before = cluster.traffic();
  EXPECT_EQ(draw(graph, {4}, {2, 2}), (Sample{{4}, {}, {}, {}, {1, 0, 0}, {0, 0}}));
  EXPECT_EQ(draw(graph, {0}, {2, 2}),
            (Sample{{0, 1, 2, 3}, {1, 2, 3}, {0, 0, 1}, {0, 1, 2}, {1, 2, 1}, {2, 1}}));
  expect_remote_work(cluster.traffic() - before);
}

TEST_P(Cluster, AReplyPastThePeersBufferArrivesWhole) {
  PrivateCluster cluster(2, config(), transport() + "buffers = '1MiB'");
  const Edges edges = star(5'000'000);
  load_split(cluster[0].connect(), edges, {Partitioner::hash});
  for (const int rank : {0, 1}) {
    const Sample sample = draw(cluster[rank].connect().graph("g"), {0}, {-1, -1});
    EXPECT_EQ(sample.num_sampled_edges, (Ids{5'000'000, 0}));
    EXPECT_TRUE(sample.node == first_ids(5'000'001) && sample.edge == first_ids(5'000'000));
    EXPECT_EQ(peers_up(cluster[rank].connect()), 2);
  }
  const Traffic traffic = cluster.traffic();
  expect_remote_work(traffic);
  EXPECT_EQ(traffic.exchanges, 4 * traffic.rounds);
}

TEST_P(Cluster, ClientsOnAllRanksOrOnOneGetOneDaemonsBatches) {
  const Edges edges = skewed_edges(20'000, 300'000, 5);
  const Graph alone = load(shared_daemon(kCpu.config).connect(), edges, "alone");
  // Each has its own depth, so that ranks are at different hops in a round.
  const auto epoch = [](const Graph& graph, std::uint64_t client, Device where) {
    return contents(graph.stream(first_ids(1500),
                                 {.fanouts = Ids(1 + client % 3, 4),
                                  .edge_ids = client % 2 == 0,
                                  .seed = client,
                                  .device = where},
                                 {.batch_size = 50, .shuffle = true}));
  };
  for (int ranks = 2; ranks <= 4; ++ranks) {
    PrivateCluster& cluster = cluster_of(ranks);
    load_split(cluster[0].connect(), edges, {Partitioner::hash});
    for (const bool on_all : {true, false}) {
      const Traffic before = cluster.traffic();
      std::array<std::future<std::vector<Sample>>, 4> clients;
      for (int i = 0; i < 4; ++i) {
        const Graph graph = cluster[on_all ? i % ranks : 1].connect().graph("g");
        clients[i] = std::async(std::launch::async, epoch, graph, i, device());
      }
      for (int i = 0; i < 4; ++i) EXPECT_EQ(clients[i].get(), epoch(alone, i, Device::cpu()));
      const Traffic traffic = cluster.traffic() - before;
      expect_remote_work(traffic);
      EXPECT_LE(traffic.rounds, ranks * traffic.hops);  // Each rank counts each round.
      EXPECT_LE(traffic.exchanges, 3 * traffic.rounds);
    }
  }
}

TEST_P(Cluster, AHopCostsThreeExchangesAndUnderEightBytesAnEdge) {
  PrivateCluster& cluster = cluster_of(4);
  const Client client = cluster[2].connect();
  const Graph graph = load_split(client, large_random_edges(), {Partitioner::hash});
  const Traffic all_before = cluster.traffic();
  const Traffic own_before = cluster_status(client).traffic;
  graph.sample(first_ids(1024), {.fanouts = {15, 10, 5}, .device = device()});
  const Traffic own = cluster_status(client).traffic - own_before;
  EXPECT_EQ(own.hops, 3);
  EXPECT_EQ(own.exchanges, 9);
  EXPECT_NEAR(static_cast<double>(own.remote_rows) / static_cast<double>(own.rows), 0.75, 0.01);
  const Traffic all = cluster.traffic() - all_before;
  EXPECT_GT(all.nccl_bytes + all.zeromq_bytes, 4 * all.remote_edges);
  EXPECT_LT(all.nccl_bytes + all.zeromq_bytes + all.count_bytes, 8 * all.remote_edges);
}

TEST_P(Cluster, AReplicatedGraphAndAnIdleClusterExchangeNothing) {
  PrivateCluster& cluster = cluster_of(3);
  const Edges edges = random_edges(500, 5000, 2);
  EXPECT_TRUE(load_split(cluster[1].connect(), edges, {}, "whole").info().parts.empty());
  const Traffic before = cluster.traffic();
  for (int rank = 0; rank < 3; ++rank) {
    EXPECT_EQ(draw(cluster[rank].connect().graph("whole"), first_ids(50), {3, 3}),
              draw_alone(edges, first_ids(50), {3, 3}));
  }
  std::this_thread::sleep_for(std::chrono::milliseconds(500));  // Past a few signs of life.
  const Traffic traffic = cluster.traffic() - before;
  EXPECT_EQ(traffic.hops + traffic.rounds + traffic.exchanges + traffic.count_bytes, 0);
}

TEST_P(Cluster, CopiedRowsAreReadAtHome) {
  PrivateCluster& cluster = cluster_of(3);
  const Edges edges = random_edges(300, 6000, 3);
  const Ids copied = first_ids(150);
  const Graph graph = load_split(cluster[2].connect(), edges, {Partitioner::range, {}, copied});
  EXPECT_EQ(graph.info().parts[0].copied_nodes, 50);
  EXPECT_EQ(graph.info().parts[2].copied_nodes, 150);
  const Traffic before = cluster.traffic();
  EXPECT_EQ(draw(graph, copied, {5}), draw_alone(edges, copied, {5}));
  EXPECT_EQ((cluster.traffic() - before).exchanges, 0);
  EXPECT_EQ(draw(graph, first_ids(300), {5}), draw_alone(edges, first_ids(300), {5}));
  EXPECT_EQ((cluster.traffic() - before).remote_rows, 50);
}

TEST_P(Cluster, AHandleKeepsItsVersionOnEveryRankUntilItCloses) {
  PrivateCluster cluster(2, config(), transport());
  const Edges edges = random_edges(500, 5000, 2);
  const Sample expected = draw_alone(edges, first_ids(50), {3, 3});
  const Client other = cluster[0].connect();
  {
    const Graph old = load_split(cluster[1].connect(), edges, {Partitioner::hash});
    load_split(other, star(9), {Partitioner::hash});
    EXPECT_EQ(draw(old, first_ids(50), {3, 3}), expected);
    other.drop("g");
    std::this_thread::sleep_for(std::chrono::milliseconds(600));  // Past a few reviews.
    EXPECT_EQ(draw(old, first_ids(50), {3, 3}), expected);
    EXPECT_TRUE(cluster[1].connect().list().empty());
  }
  for (const Client& client : {other, cluster[1].connect()}) {
    EXPECT_TRUE(eventually([&] { return client.status().host_graphs.used == 0; }));
  }
}

TEST_P(Cluster, EachRankTellsWhereEveryPartLies) {
  PrivateCluster& cluster = cluster_of(2);
  load_split(cluster[0].connect(), large_random_edges(), {Partitioner::range});
  const GraphInfo seen = cluster[1].connect().graph("g").info();
  for (const int rank : {0, 1}) {
    const GraphInfo own = cluster[rank].connect().graph("g").info();
    EXPECT_EQ(seen.parts[rank].host_bytes, own.host_bytes);
    EXPECT_EQ(seen.parts[rank].gpu_bytes, uses_nccl() ? own.placements.at(0).gpu_bytes : 0);
    EXPECT_EQ(seen.parts[rank].gpu_bytes > 12 * std::uint64_t{990'000}, uses_nccl());
  }
}

INSTANTIATE_TEST_SUITE_P(, Cluster, testing::Values(kCpu, kGpu), mode_name);

class UnlikeRanks : public InACluster {};

// One rank on the CPU takes them all to ZeroMQ, and they go back to NCCL without it.
TEST_P(UnlikeRanks, ShareRoundsOverZeromq) {
  PrivateCluster cluster(2, config());
  const Graph graph = load_split(cluster[0].connect(), large_random_edges(), {Partitioner::hash});
  const Sample expected = draw_alone(large_random_edges(), first_ids(1024), {10, 10});
  cluster[1].stop(SIGTERM);
  cluster[1].start(kCpu.config + cluster.cluster_table(1));
  cluster.wait_until_all_are_up();
  EXPECT_EQ(draw(graph, first_ids(1024), {10, 10}), expected);
  const SampleOptions on_cpu{.fanouts = {10, 10}, .edge_ids = true, .seed = 7};
  EXPECT_EQ(contents(cluster[1].connect().graph("g").sample(first_ids(1024), on_cpu)), expected);
  EXPECT_EQ(cluster_status(cluster[0].connect()).transport, "zeromq");
  EXPECT_THAT(cluster_status(cluster[0].connect()).why_no_nccl, HasSubstr("another rank"));

  cluster[1].stop(SIGTERM);
  cluster.restart(1);
  cluster.wait_until_all_are_up();
  EXPECT_EQ(draw(graph, first_ids(1024), {10, 10}), expected);
  EXPECT_EQ(cluster_status(cluster[0].connect()).transport, "nccl");
}

INSTANTIATE_TEST_SUITE_P(, UnlikeRanks, testing::Values(kGpu), mode_name);

}  // namespace
}  // namespace hopd::test
