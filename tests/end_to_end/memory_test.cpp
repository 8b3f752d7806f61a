#include <unistd.h>

#include <csignal>
#include <fstream>

#include "tests/end_to_end/fixture.h"

namespace hopd::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;

std::ptrdiff_t entries_in(const std::string& dir) {
  return std::distance(std::filesystem::directory_iterator(dir), {});
}

// A process's descriptors and shared segments.
std::pair<std::ptrdiff_t, int> holdings(pid_t pid) {
  const std::string dir = "/proc/" + std::to_string(pid);
  std::ifstream maps(dir + "/maps");
  int segments = 0;
  for (std::string line; std::getline(maps, line);) {
    segments += line.find("memfd:hopd") != std::string::npos ? 1 : 0;
  }
  return {entries_in(dir + "/fd"), segments};
}

class Memory : public InEachMode {
 protected:
  // Each client may hold 16 MiB, and all together 24.
  static std::string tight() {
    return config(
        "memory.host_results = '24MiB'\nmemory.gpu_results = '24MiB'\nmemory.client_results = "
        "'16MiB'");
  }

  // The whole column of a star, which takes 24 bytes a leaf.
  static SampleOptions whole() { return {.fanouts = {-1}, .device = device()}; }
};

TEST_P(Memory, PastItsQuotaAClientIsToldAndCanGoOn) {
  PrivateDaemon daemon(tight());
  const Graph graph = load(daemon.connect(), star(80'000));
  Stream stream = graph.stream(Ids(40, 0), whole(), {.batch_size = 1});
  std::vector<Batch> held;
  const std::string message = failure(ErrorCode::quota_exceeded, [&] {
    for (Batch& batch : stream) held.push_back(std::move(batch));
  });
  EXPECT_THAT(message,
              AllOf(ContainsRegex("needs 19[0-9]{5} bytes"), ContainsRegex("holds 1[0-9]{7} bytes"),
                    HasSubstr("memory.client_results")));
  // Read-ahead has given way to the last batch that could fit.
  EXPECT_EQ(held.size(), 8);
  for (const Batch& batch : held) EXPECT_EQ(batch.node.to_vector(), first_ids(80'001));

  held.clear();
  EXPECT_EQ(contents(std::move(stream)).size(), 32);
  EXPECT_THAT(failure(ErrorCode::quota_exceeded, [&] { graph.sample(Ids(20, 0), whole()); }),
              HasSubstr("whole quota"));
}

TEST_P(Memory, ReadAheadGivesWayToARequestThatNeedsItAll) {
  PrivateDaemon daemon(tight());
  const Graph graph = load(daemon.connect(), star(80'000));
  Stream stream = graph.stream(Ids(20, 0), whole(), {.batch_size = 1, .read_ahead = 8});
  stream.next();
  stream.next();
  EXPECT_EQ(graph.sample(Ids(12, 0), whole()).row.size(), 960'000);
  EXPECT_EQ(contents(std::move(stream)).size(), 18);
}

TEST_P(Memory, WhatOthersHoldIsNamedAndComesBackWhenTheyGo) {
  PrivateDaemon daemon(tight());
  const Graph graph = load(daemon.connect(), star(80'000));
  {
    const Graph other = daemon.connect().graph("g");
    const Batch held = other.sample(Ids(12, 0), whole());
    EXPECT_THAT(failure(ErrorCode::out_of_memory, [&] { graph.sample(Ids(12, 0), whole()); }),
                HasSubstr("clients hold"));
  }
  ASSERT_TRUE(eventually([&] { return result_bytes(daemon.connect()) == 0; }));
  EXPECT_EQ(graph.sample(Ids(12, 0), whole()).row.size(), 960'000);
}

TEST_P(Memory, WhatAnIdleClientHasDroppedServesOthersAndIsUnmapped) {
  PrivateDaemon daemon(tight());
  const Graph idle = load(daemon.connect(), star(80'000));
  const int segments_before = holdings(getpid()).second;
  idle.sample(Ids(12, 0), whole());
  {
    const Graph other = daemon.connect().graph("g");
    EXPECT_TRUE(eventually([&] {
      try {
        return other.sample(Ids(12, 0), whole()).row.size() == 960'000;
      } catch (const Error&) {
        return false;
      }
    }));
  }
  EXPECT_TRUE(eventually([&] { return holdings(getpid()).second == segments_before; }));
  idle.sample({0}, whole());
  const Client watcher = daemon.connect();
  EXPECT_TRUE(eventually([&] { return result_bytes(watcher) == 0; }));
}

TEST_P(Memory, AClientKilledAtAnyStepLeavesNothing) {
  PrivateDaemon daemon(config());
  const Client client = daemon.connect();
  const std::uint64_t graph_bytes =
      load(client, skewed_edges(10'000, 200'000, 9)).info().host_bytes;
  using Steps = std::vector<std::string>;
  for (const Steps& steps :
       {Steps{"connect"}, Steps{"ask"}, Steps{"start", "take"}, Steps{"start", "finish"},
        Steps{"load"}, Steps{"start", "take", "fork-and-idle"}}) {
    Child trainer(trainer_command(daemon, device()));
    for (const std::string& step : steps) {
      trainer.write_line(step);
      trainer.read_line();
    }
    if (steps.front() == "start") {
      EXPECT_GT(result_bytes(client), 0);
    }
    trainer.signal(SIGKILL);
    EXPECT_TRUE(eventually([&] {
      const Status status = client.status();
      return status.clients == 1 && result_bytes(client) == 0 &&
             status.host_graphs.used == graph_bytes;
    })) << steps.back();
  }
  EXPECT_EQ(daemon.stop(SIGTERM), 0);
}

TEST_P(Memory, LoadingSamplingAndDroppingDoesNotGrowTheDaemon) {
  PrivateDaemon daemon(config());
  const Client watcher = daemon.connect();
  const auto cycle = [&] {
    const Client client = daemon.connect();
    const Graph graph = load(client, large_random_edges());
    EXPECT_GT(graph.sample(first_ids(1024), {.fanouts = {10, 10}, .device = device()}).row.size(),
              0);
    client.drop("g");
  };
  const auto is_clean = [&] {
    const Status status = watcher.status();
    return status.clients == 1 &&
           status.host_graphs.used + status.engines[0].graphs.used + result_bytes(watcher) == 0;
  };
  cycle();
  ASSERT_TRUE(eventually(is_clean));
  const auto before = holdings(daemon.process().pid());
  for (int i = 1; i < 50; ++i) cycle();
  EXPECT_TRUE(eventually([&] {
    const auto now = holdings(daemon.process().pid());
    return is_clean() && now.first <= before.first && now.second == 0;
  }));
}

TEST_P(Memory, ABatchOutlivesItsClientAndItsDaemon) {
  const std::ptrdiff_t shared_files = entries_in("/dev/shm");
  PrivateDaemon daemon(config());
  const Array node = load(daemon.connect(), star(1000)).sample({0}, whole()).node;
  daemon.stop(SIGKILL);
  EXPECT_EQ(node.to_vector(), first_ids(1001));
  EXPECT_EQ(entries_in("/dev/shm"), shared_files);
}

INSTANTIATE_TEST_SUITE_P(, Memory, testing::Values(kCpu, kGpu), mode_name);

TEST(Arrays, MayBeOverwrittenWithoutHarmingAnyOtherBatch) {
  const Graph graph = load(shared_daemon(kCpu.config).connect(), skewed_edges(2000, 40'000, 8));
  const auto epoch = [&] {
    return graph.stream(first_ids(2000), {.fanouts = {5, 5}, .seed = 1}, {.batch_size = 20});
  };
  std::vector<Sample> seen;
  for (const Batch& batch : epoch()) {
    seen.push_back(contents(batch));
    for (const Array& array : {batch.node, batch.row, batch.col}) std::ranges::fill(array, -1);
  }
  EXPECT_EQ(seen, contents(epoch()));
}

}  // namespace
}  // namespace hopd::test
