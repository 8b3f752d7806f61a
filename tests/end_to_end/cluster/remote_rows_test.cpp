// Rows of other ranks cross the network once a burst, and then stay in a cache.
#include <future>

#include "tests/end_to_end/cluster/labelled_graph.h"

namespace hopd::test {
namespace {

class RemoteRows : public InACluster {
 protected:
  // Returns the bytes of rows that the first rank got, for an epoch of `batches` equal batches.
  static std::uint64_t fetched_for(PrivateCluster& cluster, const LabelledGraph& graph,
                                   std::size_t batches) {
    constexpr std::int64_t kBatch = 500;
    Ids seeds;
    for (std::int64_t i = 0; std::cmp_less(i, batches * kBatch); ++i) seeds.push_back(i % kBatch);
    SampleOptions options = LabelledGraph::options(device());
    options.strategy = Strategy::first;
    options.edge_attrs.clear();
    const Traffic before = cluster.traffic();
    Stream stream = cluster[0].connect().graph("g").stream(seeds, options, {.batch_size = kBatch});
    while (const std::optional<Batch> batch = stream.next()) graph.checked(*batch);
    return (cluster.traffic() - before).remote_attribute_bytes;
  }

  const LabelledGraph graph_{skewed_edges(3000, 40'000, 1)};
};

TEST_P(RemoteRows, ABurstFetchesEachRowOnce) {
  PrivateCluster cluster(3, config(), transport() + "row_cache = 0");
  graph_.load(cluster[0].connect(), {Partitioner::hash});
  const std::uint64_t once = fetched_for(cluster, graph_, 1);
  ASSERT_GT(once, 0);
  const std::uint64_t bursts_before = cluster.traffic().hops / 2;
  const std::uint64_t all = fetched_for(cluster, graph_, 40);
  const std::uint64_t bursts = cluster.traffic().hops / 2 - bursts_before;
  EXPECT_LT(bursts, 40);
  EXPECT_EQ(all, bursts * once);
}

TEST_P(RemoteRows, ACacheWithRoomEndsTheTrafficAndServesNoOtherVersion) {
  PrivateCluster cluster(3, config(), transport());
  for (const std::int32_t shift : {0, 1}) {
    const LabelledGraph graph(graph_.edges, shift);
    graph.load(cluster[0].connect(), {Partitioner::hash});
    EXPECT_GT(fetched_for(cluster, graph, 1), 0);
    fetched_for(cluster, graph, 1);
    EXPECT_EQ(fetched_for(cluster, graph, 10), 0);
  }
}

TEST_P(RemoteRows, ASmallCacheGivesTheRightRowsWhileItsContentChanges) {
  PrivateCluster cluster(3, config(), transport() + "row_cache = '8KiB'");
  const Graph graph = graph_.load(cluster[0].connect(), {Partitioner::range});
  const Ids seeds = first_ids(3000);
  for (int epoch = 0; epoch < 3; ++epoch) {
    // The longer read-ahead makes bursts overlap.
    Stream stream = graph.stream(seeds, LabelledGraph::options(device()),
                                 {.batch_size = 2, .read_ahead = epoch == 0 ? 5 : 200});
    while (const std::optional<Batch> batch = stream.next()) graph_.checked(*batch);
  }
  EXPECT_LT(fetched_for(cluster, graph_, 1), 3000 * LabelledGraph::kColumns * sizeof(std::int32_t));
}

// One rank's rows then share rounds with another's hops.
TEST_P(RemoteRows, AreRightWhileEveryRankStreams) {
  PrivateCluster cluster(3, config(), transport() + "row_cache = '8KiB'");
  graph_.load(cluster[0].connect(), {Partitioner::hash});
  const auto epoch = [&](const Graph& graph, Device on, int rank) {
    SampleOptions options = LabelledGraph::options(on);
    options.fanouts.resize(rank + 1, 2);
    std::vector<Sample> samples;
    Stream stream = graph.stream(first_ids(1500), options, {.batch_size = 3, .read_ahead = 200});
    while (const std::optional<Batch> batch = stream.next())
      samples.push_back(graph_.checked(*batch));
    return samples;
  };
  std::array<std::future<std::vector<Sample>>, 3> epochs;
  for (int rank = 0; rank < 3; ++rank) {
    epochs.at(rank) =
        std::async(std::launch::async, epoch, cluster[rank].connect().graph("g"), device(), rank);
  }
  const Graph alone = graph_.load(shared_daemon(kCpu.config).connect(), {}, "alone");
  for (int rank = 0; rank < 3; ++rank)
    EXPECT_EQ(epochs.at(rank).get(), epoch(alone, Device::cpu(), rank));
}

TEST_P(RemoteRows, MayExceedTheQuotaWhereOnlyTheirAggregateIsDelivered) {
  constexpr std::int64_t kNodes = 6000;
  constexpr std::int64_t kColumns = 512;
  PrivateCluster cluster(2, config("memory.client_results = 4_000_000\n"), transport());
  Edges star{kNodes};
  for (std::int64_t node = 0; node < kNodes; ++node) star.add(node, 0);
  const std::vector<float> x(kNodes * kColumns, 1);
  EdgeList list = list_of(star);
  list.node_attrs = {{{"x", DType::float32, {kNodes, kColumns}}, x.data()}};
  const Graph graph = cluster[0].connect().load("g", list, {.partition = {Partitioner::range}});
  const Batch batch =
      graph.sample({0}, {.fanouts = {-1},
                         .device = device(),
                         .blocks = BlockOptions{.features = "x", .aggregate = Reduce::sum}});
  std::vector<float> own_and_sums(kColumns, 1);
  own_and_sums.resize(2 * kColumns, kNodes);
  EXPECT_TRUE(std::ranges::equal(batch.features.value().to_bytes(),
                                 std::as_bytes(std::span(own_and_sums))));
}

INSTANTIATE_TEST_SUITE_P(, RemoteRows, testing::Values(kCpuCluster, kGpuCluster), mode_name);

}  // namespace
}  // namespace hopd::test
