// Which version each reader sees, while writers, compactions and restarts go on.
#include <csignal>
#include <future>
#include <set>
#include <thread>

#include "tests/end_to_end/fixture.h"

namespace hopd::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Graph add_edge(const Graph& graph, std::int64_t source, std::int64_t target) {
  return graph.update({.edges = {{.sources = {source}, .targets = {target}}}});
}

class Versions : public InEachMode {
 protected:
  static Ids sources_of(const Graph& graph, std::int64_t node) {
    const Sample sample = contents(graph.sample({node}, {.fanouts = {-1}, .device = device()}));
    Ids sources;
    for (const std::int64_t row : sample.row) sources.push_back(sample.node[row]);
    return sources;
  }
};

TEST_P(Versions, AHandleKeepsItsOwnAndOneThatFollowsDoesNot) {
  const Graph first = load(connect(), small_tree());
  const Graph live = first.following();
  const Graph second = add_edge(first, 4, 0);
  const Graph third = add_edge(first, 3, 0);
  EXPECT_THAT(sources_of(first, 0), ElementsAre(1, 2));
  EXPECT_THAT(sources_of(second, 0), ElementsAre(1, 2, 4));
  EXPECT_THAT(sources_of(third, 0), ElementsAre(1, 2, 4, 3));
  EXPECT_THAT(sources_of(live, 0), ElementsAre(1, 2, 4, 3));
  EXPECT_EQ(live.sample({0}, {}).version, third.info().version);
  EXPECT_EQ(live.num_edges(), 5);

  connect().graph("g").update(
      {.nodes = {{.add_count = 1}}, .edges = {{.sources = {0}, .targets = {5}}}});
  EXPECT_THAT(sources_of(live, 5), ElementsAre(0));
  EXPECT_THAT(failure(ErrorCode::node_out_of_range, [&] { sources_of(live, 6); }),
              HasSubstr("has 6 nodes"));
}

TEST_P(Versions, AStreamKeepsTheOneThatItBeganWith) {
  const Graph live = load(connect(), small_tree()).following();
  Stream stream = live.stream(Ids(50, 0), {.fanouts = {-1}, .device = device()},
                              {.batch_size = 1, .read_ahead = 1});
  for (const Batch& batch : stream) {
    EXPECT_EQ(batch.row.size(), 2);
    if (stream.position() % 10 == 0) add_edge(live, 4, 0);
  }
  EXPECT_EQ(sources_of(live, 0).size(), 7);
}

TEST_P(Versions, AHandleThatFollowsSeesAnAttributeChangeItsType) {
  const Graph live = load(connect(), small_tree()).following();
  const auto first_row = [&] {
    return live.sample({1}, {.device = device(), .node_attrs = {"x"}})
        .node_attrs.at("x")
        .to_bytes();
  };
  const std::vector<std::uint8_t> narrow{1, 2, 3, 4, 5};
  connect().graph("g").update(
      {.nodes = {{.attrs = {{{{"x", DType::uint8, {5}}, narrow.data()}}}}}});
  EXPECT_THAT(first_row(), ElementsAre(std::byte{2}));
  const std::vector<std::uint16_t> wide{1, 0x0907, 3, 4, 5};
  connect().graph("g").update({.nodes = {{.attrs = {{{{"x", DType::uint16, {5}}, wide.data()}}}}}});
  EXPECT_THAT(first_row(), ElementsAre(std::byte{7}, std::byte{9}));
}

TEST_P(Versions, AHubGrowsByManySmallUpdatesAndEachVersionStaysReadable) {
  std::vector<Graph> versions{load(connect(), star(3000))};
  for (std::int64_t i = 1; i <= 70; ++i) versions.push_back(add_edge(versions.back(), i, 0));
  for (std::size_t i = 0; i < versions.size(); ++i) {
    const Ids sources = sources_of(versions[i], 0);
    ASSERT_EQ(sources.size(), 3000 + i);
    ASSERT_EQ(sources.back(), i == 0 ? 3000 : i);
  }
}

// Threads share the work of so large an update, and the overlay grows between its versions.
TEST_P(Versions, LargeUpdatesReadAsAFreshLoad) {
  Edges all = skewed_edges(20'000, 50'000, 1);
  Graph graph = load(connect(), all);
  for (const std::int64_t count : {300'000, 10'000, 40'000}) {
    const Edges more = skewed_edges(all.num_nodes, count, count);
    graph = graph.update({.edges = {{.sources = more.sources, .targets = more.targets}}});
    for (std::int64_t i = 0; i < count; ++i) all.add(more.sources[i], more.targets[i]);
    const Graph fresh =
        shared_daemon(kCpu.config)
            .connect()
            .load("fresh", {all.sources, all.targets, all.num_nodes}, {.temporary = true});
    const Ids nodes = first_ids(all.num_nodes);
    ASSERT_TRUE(contents(graph.sample(nodes, {.fanouts = {-1}, .seed = 1, .device = device()})) ==
                contents(fresh.sample(nodes, {.fanouts = {-1}, .seed = 1})));
  }
}

TEST_P(Versions, ALargeRemovalLeavesJustTheOtherEdges) {
  const Edges all = skewed_edges(20'000, 200'000, 1);
  Edges named = skewed_edges(all.num_nodes, 30'000, 2);  // Most of these are no edges.
  for (std::size_t i = 0; i < all.sources.size(); i += 3) named.add(all.sources[i], all.targets[i]);
  std::set<std::pair<std::int64_t, std::int64_t>> removed;
  for (std::size_t i = 0; i < named.sources.size(); ++i)
    removed.emplace(named.sources[i], named.targets[i]);
  std::vector<std::array<std::int64_t, 3>> expected;
  for (std::int64_t id = 0; id < std::ssize(all.sources); ++id) {
    if (!removed.contains({all.sources[id], all.targets[id]}))
      expected.push_back({all.targets[id], id, all.sources[id]});
  }
  std::ranges::sort(expected);

  const Graph graph =
      load(connect(), all)
          .update(
              {.edges = {{.removed_sources = named.sources, .removed_targets = named.targets}}});
  const Sample left = contents(graph.sample(
      first_ids(all.num_nodes), {.fanouts = {-1}, .edge_ids = true, .device = device()}));
  std::vector<std::array<std::int64_t, 3>> found(left.edge.size());
  for (std::size_t i = 0; i < left.edge.size(); ++i)
    found[i] = {left.col[i], left.edge[i], left.row[i]};
  EXPECT_TRUE(found == expected);
  EXPECT_EQ(graph.num_edges(), std::ssize(expected));
}

INSTANTIATE_TEST_SUITE_P(, Versions,
                         testing::Values(kCpu, kCpuCluster, kGpu, kCpuBesideGpu, kGpuCluster),
                         mode_name);

class Compaction : public InEachMode {};

TEST_P(Compaction, FreesWhatNoReaderHoldsAndMovesIdleHandles) {
  PrivateDaemon daemon(config("memory.overlay = 0\n"));
  const Client client = daemon.connect();
  std::optional<Graph> first = load(client, large_random_edges());
  const Sample before = contents(first->sample({7}, {.fanouts = {-1}, .device = device()}));
  const Graph updated = add_edge(*first, 1, 7);
  ASSERT_TRUE(eventually([&] { return client.status().compactions == 1; }));
  EXPECT_EQ(contents(first->sample({7}, {.fanouts = {-1}, .device = device()})), before);
  const std::uint64_t one_copy = client.graph("g").info().host_bytes;
  EXPECT_GT(client.status().host_graphs.used, one_copy);
  first.reset();
  EXPECT_TRUE(eventually([&] { return client.status().host_graphs.used == one_copy; }));
  EXPECT_EQ(updated.sample({7}, {.fanouts = {-1}, .device = device()}).row.size(),
            before.row.size() + 1);
  EXPECT_EQ(daemon.stop(SIGTERM), 0);
}

// Each update adds one edge into each of three nodes, all from the number of that update.
TEST_P(Compaction, ReadersSeeWholeUpdatesWhileWritersRaceAndTheDaemonIsKilled) {
  constexpr std::int64_t kWriters = 3;
  constexpr std::int64_t kUpdatesAWriter = 150;
  const std::string settings = config("memory.overlay = 0\n");
  PrivateDaemon daemon(settings);
  load(daemon.connect(), {.num_nodes = 5000});
  const auto columns = [](const Graph& graph) {
    const Sample sample = contents(graph.sample({0, 1, 2}, {.fanouts = {-1}, .device = device()}));
    std::array<Ids, 3> sources;
    for (std::size_t i = 0; i < sample.row.size(); ++i)
      sources.at(sample.col[i]).push_back(sample.node[sample.row[i]]);
    return sources;
  };
  std::vector<std::future<void>> writers;
  writers.reserve(kWriters);
  for (std::int64_t writer = 0; writer < kWriters; ++writer) {
    writers.push_back(
        std::async(std::launch::async, [writer, live = daemon.connect().graph("g").following()] {
          for (std::int64_t i = writer; i < kWriters * kUpdatesAWriter; i += kWriters)
            live.update({.edges = {{.sources = {i, i, i}, .targets = {0, 1, 2}}}});
        }));
  }
  const Graph live = daemon.connect().graph("g").following();
  for (std::size_t seen = 0, next_kill = 40; seen < kWriters * kUpdatesAWriter;) {
    const auto sources = columns(live);
    ASSERT_TRUE(sources[0] == sources[1] && sources[1] == sources[2]);
    ASSERT_GE(sources[0].size(), std::exchange(seen, sources[0].size()));
    for (std::future<void>& writer : writers) {
      if (writer.valid() && writer.wait_for(std::chrono::seconds(0)) == std::future_status::ready)
        writer.get();
    }
    if (seen < next_kill) continue;
    next_kill = seen + 40;
    daemon.stop(SIGKILL);
    daemon.start(settings);
  }
  writers.clear();
  Ids all = columns(live)[0];
  std::ranges::sort(all);
  EXPECT_EQ(all, first_ids(kWriters * kUpdatesAWriter));
  EXPECT_EQ(daemon.stop(SIGTERM), 0);
}

INSTANTIATE_TEST_SUITE_P(, Compaction, testing::Values(kCpu, kGpu), mode_name);

}  // namespace
}  // namespace hopd::test
