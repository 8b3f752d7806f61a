#include <fmt/format.h>

#include <future>
#include <thread>

#include "tests/end_to_end/cluster/fixture.h"

namespace hopd::test {
namespace {

using testing::HasSubstr;

const ConnectOptions kImpatient{.reconnect_wait = std::chrono::milliseconds(200)};

// Streams R until a peer fails it. Every batch before that must be right.
class Trainer {
 public:
  Trainer(const Graph& graph, Device device) {
    const Graph alone = load(shared_daemon(kCpu.config).connect(), large_random_edges(), "alone");
    const std::vector<Sample> expected = contents(epoch(alone, Device::cpu()));
    failure_ = std::async(std::launch::async, [=, this] {
      return failure(ErrorCode::peer_unavailable, [&] {
        while (!stopping_) {
          auto next = expected.begin();
          for (const Batch& batch : epoch(graph, device)) {
            EXPECT_EQ(contents(batch), *next++);
            ++batches_;
          }
        }
      });
    });
    EXPECT_TRUE(eventually([&] { return batches_ > 3; }));
  }

  ~Trainer() { stopping_ = true; }

  // For the log: how long an error takes is measured, and never tested against the clock.
  std::string error(const char* after) {
    const auto start = std::chrono::steady_clock::now();
    if (failure_.wait_for(Child::kPatience) != std::future_status::ready) return "a hang";
    const std::chrono::duration<double> waited = std::chrono::steady_clock::now() - start;
    fmt::print("{}: an error after {:.2f} s\n", after, waited.count());
    return failure_.get();
  }

 private:
  static Stream epoch(const Graph& graph, Device device) {
    return graph.stream(first_ids(8192), {.fanouts = {10, 10}, .seed = 1, .device = device},
                        {.batch_size = 256});
  }

  std::atomic<int> batches_ = 0;
  std::atomic<bool> stopping_ = false;
  std::future<std::string> failure_;
};

class ClusterFault : public InACluster {
 protected:
  static void expect_whole_again(PrivateCluster& cluster) {
    cluster.wait_until_all_are_up();
    const Sample expected = draw_alone(large_random_edges(), first_ids(500), {5, 5});
    const Traffic before = cluster.traffic();
    for (int rank = 0; rank < cluster.ranks(); ++rank) {
      EXPECT_EQ(draw(cluster[rank].connect().graph("g"), first_ids(500), {5, 5}), expected);
    }
    expect_remote_work(cluster.traffic() - before);
  }
};

TEST_P(ClusterFault, AKilledPeerFailsAStreamByNameAndRejoins) {
  // The deadline is past the test's patience, so only the death itself can end the wait.
  PrivateCluster cluster(2, config(), transport() + "deadline = 600");
  const Client client = cluster[0].connect(kImpatient);
  const Graph whole = load_split(client, small_tree(), {}, "whole");
  Trainer trainer(load_split(client, large_random_edges(), {Partitioner::hash}), device());
  cluster[1].stop(SIGKILL);
  EXPECT_THAT(trainer.error("killed"), HasSubstr("rank 1 (127.0.0.1:"));
  EXPECT_EQ(peers_up(client), 1);
  EXPECT_EQ(cluster_status(client).peers.size(), 2);
  EXPECT_EQ(draw(whole, {0}, {2, 2}).node, (Ids{0, 1, 2, 3}));
  cluster.restart(1);
  expect_whole_again(cluster);
}

TEST_P(ClusterFault, AStreamOutlivesARestartOfItsPeerAndOfItsOwnDaemon) {
  PrivateCluster cluster(2, config(), transport());
  const Graph graph = load_split(cluster[0].connect({.reconnect_wait = 2 * Child::kPatience}),
                                 large_random_edges(), {Partitioner::hash});
  const Ids seeds = first_ids(40'000);
  const auto epoch = [&] {
    return graph.stream(seeds, {.fanouts = {5, 5}, .seed = 1, .device = device()},
                        {.batch_size = 100, .shuffle = true, .read_ahead = 8});
  };
  const std::vector<Sample> expected = contents(epoch());
  Stream stream = epoch();
  auto next = expected.begin();
  const auto take = [&](int count) {
    for (; count > 0; --count) ASSERT_EQ(contents(stream.next().value()), *next++);
  };
  take(100);
  for (const int victim : {1, 0, 1}) {
    cluster[victim].stop(SIGKILL);
    auto taking = std::async(std::launch::async, take, 100);
    ASSERT_EQ(taking.wait_for(std::chrono::milliseconds(200)), std::future_status::timeout);
    cluster.restart(victim);
    taking.get();
  }
  EXPECT_FALSE(stream.next());
}

TEST_P(ClusterFault, TheSurvivorsServeWhatDoesNotNeedTheDead) {
  PrivateCluster cluster(4, config(), transport());
  load_split(cluster[0].connect(), large_random_edges(), {Partitioner::range});
  for (const int victim : {0, 3}) {
    Trainer first(cluster[1].connect(kImpatient).graph("g"), device());
    Trainer second(cluster[2].connect(kImpatient).graph("g"), device());
    cluster[victim].stop(SIGKILL);
    const std::string name = fmt::format("rank {} (", victim);
    EXPECT_THAT(first.error("killed"), HasSubstr(name));
    EXPECT_THAT(second.error("killed"), HasSubstr(name));

    const Graph graph = cluster[1].connect().graph("g");
    const Ids seeds = graph.partition_book().nodes_on(2);
    EXPECT_EQ(draw(graph, seeds, {2}), draw_alone(large_random_edges(), seeds, {2}));
    cluster.restart(victim);
    expect_whole_again(cluster);
  }
}

// NCCL can take many seconds to connect the survivors. Here their next leader is stopped instead.
TEST_P(ClusterFault, AJobThatCannotNeedTheDeadOutwaitsASlowRegrouping) {
  PrivateCluster cluster(3, config(), transport() + "deadline = 60");
  load_split(cluster[0].connect(), large_random_edges(), {Partitioner::range});
  const Client client = cluster[2].connect(kImpatient);
  const Graph graph = client.graph("g");
  const Ids seeds = graph.partition_book().nodes_on(1);
  cluster[1].process().signal(SIGSTOP);
  cluster[0].stop(SIGKILL);
  EXPECT_TRUE(eventually([&] { return peers_up(client) == 2; }));

  auto one_hop = std::async(std::launch::async, [&] { return draw(graph, seeds, {2}); });
  EXPECT_EQ(one_hop.wait_for(std::chrono::milliseconds(200)), std::future_status::timeout);
  EXPECT_THAT(failure(ErrorCode::peer_unavailable, [&] { draw(graph, seeds, {2, 2}); }),
              HasSubstr("rank 0 ("));
  cluster[1].process().signal(SIGCONT);
  EXPECT_EQ(one_hop.get(), draw_alone(large_random_edges(), seeds, {2}));
}

TEST_P(ClusterFault, AStoppedPeerFailsAStreamAtTheDeadlineAndRejoins) {
  PrivateCluster cluster(3, config(),
                         transport() + fmt::format("deadline = {}", uses_nccl() ? 8 : 4));
  const Client client = cluster[0].connect(kImpatient);
  const Graph whole = load_split(client, star(1000), {}, "whole");
  const Graph graph = load_split(client, large_random_edges(), {Partitioner::hash});
  // On a GPU, more than once: the stop should catch NCCL in the middle of a transfer.
  for (std::size_t stop = 0; stop < (uses_nccl() ? 3 : 1); ++stop) {
    cluster.wait_until_all_are_up();
    draw(whole, {0}, {2});
    Trainer trainer(graph, device());
    cluster[2].process().signal(SIGSTOP);
    // Each needs more scratch than the last, and a client that leaves frees its arena.
    const Ids seeds(std::size_t{3000} << stop, 0);
    cluster[0].connect().graph("whole").sample({0}, {.fanouts = {2}});
    EXPECT_EQ(whole.sample(seeds, {.fanouts = {-1}, .device = device()}).row.size(),
              1000 * seeds.size());
    EXPECT_EQ(peers_up(client), 3) << "the local job waited for the round";
    EXPECT_THAT(trainer.error("stopped"), HasSubstr("rank 2 (127.0.0.1:"));
    EXPECT_TRUE(eventually([&] { return peers_up(client) == 2; }));
    EXPECT_THAT(cluster_status(client).peers[2].trouble, HasSubstr("silent"));
    cluster[2].process().signal(SIGCONT);
  }
  expect_whole_again(cluster);
}

TEST_P(ClusterFault, ADaemonStopsCleanlyWhileItWaitsForAPeer) {
  PrivateCluster cluster(2, config(), transport() + "deadline = 600");
  const Ids owners(101, 1);
  const Graph graph = load_split(cluster[0].connect(), star(100), {Partitioner::table, owners});
  cluster[1].process().signal(SIGSTOP);
  auto loading =
      std::async(std::launch::async, [&] { load_split(cluster[0].connect(), star(5), {}); });
  const PendingBatch pending = graph.sample_async({0}, {.fanouts = {5}});
  std::this_thread::sleep_for(std::chrono::milliseconds(300));
  EXPECT_EQ(cluster[0].stop(SIGTERM), 0);
  failure(ErrorCode::daemon_unavailable, [&] { loading.get(); });
}

TEST_P(ClusterFault, ARankRestartsAtOnceOnItsPort) {
  PrivateCluster cluster(2, config(), transport());
  load_split(cluster[0].connect(), large_random_edges(), {Partitioner::hash});
  for (const int signal : {SIGTERM, SIGKILL}) {
    EXPECT_EQ(cluster[1].stop(signal), signal == SIGTERM ? 0 : -SIGKILL);
    cluster.restart(1);
    expect_whole_again(cluster);
  }
}

INSTANTIATE_TEST_SUITE_P(, ClusterFault, testing::Values(kCpu, kGpu), mode_name);

}  // namespace
}  // namespace hopd::test
