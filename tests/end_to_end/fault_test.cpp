#include <zmq.hpp>

#include <csignal>
#include <thread>

#include "libclient/protocol/paths.h"
#include "tests/end_to_end/fixture.h"

namespace hopd::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

std::string order(const Child& trainer, const std::string& command) {
  trainer.write_line(command);
  return trainer.read_line();
}

class Faults : public InEachMode {};

TEST_P(Faults, AStoppedClientDelaysNoOneAndLosesNothing) {
  const PrivateDaemon& daemon = shared_daemon(config());
  load(daemon.connect(), large_random_edges());
  const Child stopped(trainer_command(daemon, device()));
  const Child other(trainer_command(daemon, device()));
  order(stopped, "start");
  order(stopped, "take");
  stopped.write_line("finish");
  stopped.signal(SIGSTOP);

  order(other, "start");
  const std::string digest = order(other, "finish");
  EXPECT_THAT(digest, testing::MatchesRegex("[1-9][0-9]+"));
  stopped.signal(SIGCONT);
  EXPECT_EQ(stopped.read_line(), digest);
}

TEST_P(Faults, AStreamCarriesOnAcrossRestarts) {
  PrivateDaemon daemon(config());
  const Graph graph = load(daemon.connect({.reconnect_wait = 60s}), skewed_edges(2000, 40'000, 8));
  const auto epoch = [&] {
    return graph.stream(first_ids(2000), {.fanouts = {5, 5}, .seed = 1, .device = device()},
                        {.batch_size = 10});
  };
  const std::vector<Sample> expected = contents(epoch());

  std::atomic<int> taken = 0;
  std::atomic<int> kills = 0;
  std::vector<Batch> batches;
  std::jthread trainer([&] {
    for (Batch& batch : epoch()) {
      batches.push_back(std::move(batch));
      if (++taken % 70 == 0) eventually([&] { return kills == taken / 70; });
    }
  });
  for (const int signal : {SIGKILL, SIGTERM}) {
    ASSERT_TRUE(eventually([&] { return taken == 70 * (kills + 1); }));
    daemon.stop(signal);
    ++kills;
    std::this_thread::sleep_for(100ms);  // So that the trainer finds no daemon at first.
    daemon.start(config());
  }
  trainer.join();
  ASSERT_EQ(batches.size(), expected.size());
  for (std::size_t i = 0; i < batches.size(); ++i) EXPECT_EQ(contents(batches[i]), expected[i]);
}

INSTANTIATE_TEST_SUITE_P(, Faults, testing::Values(kCpu, kGpu), mode_name);

class OwnDaemon : public testing::Test {
 protected:
  PrivateDaemon daemon{kCpu.config};
};

TEST_F(OwnDaemon, ThatStaysAwayGivesAnErrorAndMayStillComeBack) {
  const Graph graph = load(daemon.connect({.reconnect_wait = 200ms}), star(3));
  Stream stream = graph.stream({0, 1}, {.fanouts = {-1}}, {.batch_size = 1});
  daemon.stop(SIGKILL);
  EXPECT_THAT(failure(ErrorCode::daemon_unavailable, [&] { stream.next(); }), HasSubstr("200 ms"));
  PendingBatch pending = graph.sample_async({0}, {});
  ASSERT_TRUE(eventually([&] { return pending.ready(); }));
  failure(ErrorCode::daemon_unavailable, [&] { pending.get(); });
  EXPECT_THAT(failure(ErrorCode::daemon_unavailable, [&] { daemon.connect(); }),
              HasSubstr("Start hopd"));

  daemon.start(kCpu.config);
  EXPECT_EQ(stream.next().value().row.size(), 3);
}

TEST_F(OwnDaemon, ThatEndsTwiceFailsAnAwaitedRequestButNoStreamThatOnlyReadAhead) {
  constexpr std::size_t kAhead = 8;
  const Client client = daemon.connect({.reconnect_wait = 60s});
  const Graph graph = load(client, skewed_edges(200, 4000, 8));
  const auto epoch = [&] {
    return graph.stream(first_ids(200), {.fanouts = {3}, .seed = 1},
                        {.batch_size = 10, .read_ahead = kAhead});
  };
  const std::vector<Sample> expected = contents(epoch());
  Stream stream = epoch();
  const auto take = [&](std::size_t count) {
    for (; count > 0; --count) {
      const Sample& wanted = expected.at(stream.position());
      ASSERT_EQ(contents(stream.next().value()), wanted);
    }
  };
  take(2);
  // A request may pass read-ahead in the engines, but not on the wire.
  graph.sample({0}, {});
  ASSERT_TRUE(eventually([&] {
    return std::ranges::all_of(client.status().client_list,
                               [](const auto& each) { return each.waiting == 0; });
  }));
  graph.sample({0}, {});
  daemon.stop(SIGKILL);
  take(kAhead);

  PendingBatch awaited = graph.sample_async({0}, {});
  for (int end = 0; end < 2; ++end) {
    daemon.start(kCpu.config);
    zmq::context_t context;
    zmq::socket_t unanswering(context, zmq::socket_type::router);
    unanswering.bind("ipc://" + protocol::socket_paths(daemon.runtime_dir()).jobs);
    zmq::message_t frame;
    ASSERT_TRUE(eventually(
        [&] { return !awaited.ready() && unanswering.recv(frame, zmq::recv_flags::dontwait); }));
    daemon.stop(SIGKILL);
  }
  daemon.start(kCpu.config);
  EXPECT_THAT(failure(ErrorCode::daemon_unavailable, [&] { awaited.get(); }), HasSubstr("twice"));
  take(expected.size() - stream.position());
}

TEST_F(OwnDaemon, ThatIsStoppedGivesAnErrorAndNoHang) {
  const Client client = daemon.connect({.silence_limit = 1s});
  client.status();
  daemon.process().signal(SIGSTOP);
  EXPECT_THAT(failure(ErrorCode::daemon_unavailable,
                      [&] {
                        while (true) client.status();  // Until the signal has landed.
                      }),
              HasSubstr("stopped"));
  EXPECT_THAT(
      failure(ErrorCode::daemon_unavailable, [&] { daemon.connect({.silence_limit = 100ms}); }),
      HasSubstr("stopped"));
  daemon.process().signal(SIGCONT);
  EXPECT_EQ(client.status().pid, daemon.process().pid());
}

TEST_F(OwnDaemon, ThatDiesFailsALoadWithoutWaitingAndKeepsTheOldGraph) {
  const Client client = daemon.connect({.reconnect_wait = 24h});
  load(client, star(3));
  const Edges& edges = large_random_edges();
  const auto kill_midway = [&](double share) {
    if (share > 0.7) daemon.stop(SIGKILL);
  };
  failure(ErrorCode::daemon_unavailable, [&] {
    client.load("g", {edges.sources, edges.targets}, {.overwrite = true, .progress = kill_midway});
  });
  daemon.start(kCpu.config);
  EXPECT_EQ(client.graph("g").num_edges(), 3);
}

TEST_F(OwnDaemon, LetsAnotherClientFinishALoadThatHasStalled) {
  const Child stalled(trainer_command(daemon, Device::cpu()));
  ASSERT_EQ(order(stalled, "load"), "paused");
  const Client client = daemon.connect();
  const Ids ids = first_ids(10'000);
  EXPECT_EQ(client.load("slow", {ids, ids}).num_edges(), 10'000);
  EXPECT_EQ(order(stalled, "go on"), "0");
  EXPECT_EQ(client.status().graphs_built, 1);
}

TEST_F(OwnDaemon, ServesAForkedChildAndItsParentTheSameEpoch) {
#ifdef __SANITIZE_THREAD__
  GTEST_SKIP() << "ThreadSanitizer allows no thread after a fork";
#endif
  load(daemon.connect(), skewed_edges(10'000, 200'000, 9));
  const Child trainer(trainer_command(daemon, Device::cpu()));
  order(trainer, "start");
  const std::string at_fork = order(trainer, "take");
  load(daemon.connect(), star(3));  // The parent's handle keeps the old version for both.
  const std::string in_child = order(trainer, "fork-and-finish");
  EXPECT_EQ(trainer.read_line(), at_fork);
  EXPECT_NE(in_child, at_fork);
  EXPECT_EQ(order(trainer, "finish"), in_child);
}

}  // namespace
}  // namespace hopd::test
