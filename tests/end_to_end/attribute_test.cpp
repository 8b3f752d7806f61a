#include <csignal>
#include <deque>
#include <random>

#include "tests/end_to_end/cluster/fixture.h"

namespace hopd::test {
namespace {

using Values = std::vector<std::byte>;
using testing::AllOf;
using testing::HasSubstr;

// Random bytes under many types and shapes, so that rows have every alignment.
class Attributed {
 public:
  explicit Attributed(Edges given) : edges(std::move(given)), list{edges.sources, edges.targets} {
    const std::int64_t nodes = edges.num_nodes;
    list.node_attrs = {view({"x", DType::float32, {nodes, 100}}),
                       view({"half", DType::bfloat16, {nodes, 3, 3}}),
                       view({"y", DType::int64, {nodes}}), view({"mask", DType::boolean, {nodes}}),
                       view({"none", DType::float64, {nodes, 0}})};
    list.edge_attrs = {view({"x", DType::float16, {std::ssize(edges.sources), 8}}),
                       view({"kind", DType::uint8, {std::ssize(edges.sources), 3}})};
  }

  void expect_rows(const Batch& batch, const Ids& edge_ids) const {
    expect_rows(list.node_attrs, batch.node_attrs, batch.node.to_vector());
    expect_rows(list.edge_attrs, batch.edge_attrs, edge_ids);
  }

  static SampleOptions asking_all(Device device) {
    return {.fanouts = {10, 5},
            .edge_ids = true,
            .seed = 3,
            .device = device,
            .node_attrs = {"x", "half", "y", "mask", "none"},
            .edge_attrs = {"x", "kind"}};
  }

  AttributeView view(const AttributeInfo& info) {
    Values& bytes = values_.emplace_back(row_bytes(info) * info.shape[0]);
    std::ranges::generate(bytes, [&] { return static_cast<std::byte>(random_()); });
    return {info, bytes.data()};
  }

  Edges edges;
  EdgeList list;

 private:
  static std::size_t row_bytes(const AttributeInfo& info) {
    std::size_t bytes = bytes_of(info.dtype);
    for (std::size_t axis = 1; axis < info.shape.size(); ++axis) bytes *= info.shape[axis];
    return bytes;
  }

  static void expect_rows(const std::vector<AttributeView>& given,
                          const std::map<std::string, Tensor>& gathered, const Ids& ids) {
    ASSERT_EQ(gathered.size(), given.size());
    for (const auto& [info, data, parts] : given) {
      Values expected;
      for (const std::int64_t id : ids) {
        const std::byte* const row = static_cast<const std::byte*>(data) + id * row_bytes(info);
        expected.insert(expected.end(), row, row + row_bytes(info));
      }
      Ids shape = info.shape;
      shape[0] = std::ssize(ids);
      const Tensor& tensor = gathered.at(info.name);
      EXPECT_EQ(std::pair(tensor.dtype(), tensor.shape()), std::pair(info.dtype, shape));
      EXPECT_TRUE(tensor.to_bytes() == expected) << info.name;
    }
  }

  std::mt19937 random_{1};
  std::deque<Values> values_;
};

class Attributes : public InEachMode {
 protected:
  static Graph load(const Attributed& given, bool undirected = false) {
    return connect().load("g", given.list,
                          {.undirected = undirected,
                           .coalesce = undirected,
                           .overwrite = true,
                           .partition = {Partitioner::hash}});
  }
};

TEST_P(Attributes, AreGatheredForEverySampledNodeAndEdge) {
  const Attributed given(skewed_edges(30'000, 200'000, 1));
  SampleOptions options = Attributed::asking_all(device());
  for (const bool undirected : {false, true}) {
    const Graph graph = load(given, undirected);
    for (const Ids& seeds : {first_ids(3000), Ids{7, 7, 29'999}, Ids{}}) {
      const Batch batch = graph.sample(seeds, options);
      given.expect_rows(batch, batch.edge.to_vector());
      EXPECT_EQ(batch.node_attrs.at("x").device(), device());
    }
    for (const Batch& batch : graph.stream(first_ids(2000), options, {.batch_size = 50})) {
      given.expect_rows(batch, batch.edge.to_vector());
    }
    const Batch induced =
        graph.subgraph(first_ids(500), {true, device(), options.node_attrs, options.edge_attrs});
    given.expect_rows(induced, induced.edge.to_vector());

    const Ids edge_ids = graph.sample(first_ids(50), options).edge.to_vector();
    options.edge_ids = false;
    const Batch without_ids = graph.sample(first_ids(50), options);
    EXPECT_TRUE(without_ids.edge.empty());
    given.expect_rows(without_ids, edge_ids);
    options.edge_ids = true;
  }
}

TEST_P(Attributes, WithRowsLongerThanATileAreGatheredWhole) {
  Attributed given(star(40));
  given.list.node_attrs[0] = given.view({"x", DType::float32, {41, 30'001}});
  const Batch batch = load(given).sample({0}, Attributed::asking_all(device()));
  given.expect_rows(batch, batch.edge.to_vector());
}

INSTANTIATE_TEST_SUITE_P(, Attributes,
                         testing::Values(kCpu, kGpu, kGpuToHost, kGpuPinned, kCpuCluster,
                                         kGpuCluster, kGpuClusterPinned, kGpuClusterTwoEngines),
                         mode_name);

TEST(AttributesOnAGpu, ThatDoNotFitKeepSomeRowsThereAndTheRestPinned) {
  if (!has_gpu()) GTEST_SKIP() << "no GPU";
  const Attributed given(skewed_edges(30'000, 200'000, 1));
  const PrivateDaemon daemon("device = 0\nmemory.gpu_graphs = 10_000_000");
  const Graph graph = daemon.connect().load("g", given.list);
  EXPECT_EQ(graph.info().placements[0].pinned_bytes, 30'000 * 400);
  EXPECT_GT(graph.info().placements[0].gpu_bytes, 9'999'000);
  const Batch batch = graph.sample(first_ids(30'000), Attributed::asking_all(Device::cuda()));
  given.expect_rows(batch, batch.edge.to_vector());
}

TEST(StoredAttributes, OutliveARestartAndAreSharedWithTheirSplits) {
  Attributed given(skewed_edges(300, 2000, 2));
  const Ids train{5, 1, 299};
  given.list.splits = {{"train", train}, {"empty", {}}};
  PrivateDaemon daemon(kCpu.config);
  daemon.connect().load("g", given.list);
  daemon.stop(SIGKILL);
  daemon.start(kCpu.config);

  const Graph graph = daemon.connect().graph("g");
  const Batch batch = graph.sample(train, Attributed::asking_all(Device::cpu()));
  given.expect_rows(batch, batch.edge.to_vector());
  EXPECT_EQ(graph.info().splits, (std::vector<std::string>{"empty", "train"}));
  EXPECT_EQ(std::pair(graph.split("train"), graph.split("empty")), std::pair(train, Ids{}));
  EXPECT_EQ(graph.node_attr("half").info.shape, (Ids{300, 3, 3}));
  EXPECT_EQ(std::memcmp(graph.node_attr("x").data, given.list.node_attrs[0].data, 300 * 400), 0);
  EXPECT_EQ(std::memcmp(graph.edge_attr("x").data, given.list.edge_attrs[0].data, 2000 * 16), 0);
}

TEST(StoredAttributes, AreContentByNameTypeShapeAndValueButNotByOrder) {
  const Client client = shared_daemon(kCpu.config).connect();
  Attributed given(small_tree());
  const std::uint64_t version = client.load("g", given.list, {.overwrite = true}).info().version;
  const auto changed = [&](const std::function<void(AttributeView&)>& change) {
    EdgeList list = given.list;
    change(list.node_attrs[0]);
    failure(ErrorCode::graph_exists, [&] { client.load("g", list); });
  };
  changed([](AttributeView& x) { x.info.name = "x2"; });
  changed([](AttributeView& x) { x.info.dtype = DType::int32; });
  changed([](AttributeView& x) { x.info.shape = {5, 10, 10}; });
  changed([&](AttributeView& x) { x = given.view(x.info); });
  std::ranges::reverse(given.list.node_attrs);
  EXPECT_EQ(client.load("g", given.list).info().version, version);
}

TEST(StoredAttributes, ThatAreWrongAreRefusedByName) {
  const Client client = shared_daemon(kCpu.config).connect();
  const Attributed given(small_tree());
  const auto refusal = [&](ErrorCode code, const std::function<void(EdgeList&)>& change) {
    EdgeList list = given.list;
    change(list);
    return failure(code, [&] { client.load("wrong", list); });
  };
  constexpr ErrorCode kInvalid = ErrorCode::invalid_argument;
  EXPECT_THAT(refusal(kInvalid, [](auto& list) { list.node_attrs[2].info.shape = {4}; }),
              HasSubstr("'y' has 4 rows, but there are 5 nodes"));
  EXPECT_THAT(refusal(kInvalid, [](auto& list) { list.edge_attrs[1].info.shape = {-1}; }),
              HasSubstr("'kind' has -1 rows, but there are 3 edges"));
  EXPECT_THAT(refusal(kInvalid, [](auto& list) { list.node_attrs[1].info.shape = {}; }),
              HasSubstr("0 dimensions"));
  EXPECT_THAT(refusal(kInvalid, [](auto& list) { list.node_attrs[1].info.name = "x"; }),
              HasSubstr("twice"));
  EXPECT_THAT(refusal(kInvalid, [](auto& list) { list.node_attrs[1].info.name = "hopd.sources"; }),
              HasSubstr("cannot name"));
  EXPECT_THAT(refusal(kInvalid, [](auto& list) { list.node_attrs[1].data = nullptr; }),
              HasSubstr("no data"));
  EXPECT_THAT(refusal(ErrorCode::limit_exceeded,
                      [](auto& list) { list.node_attrs[1].info.shape = {5, 1 << 30, 1 << 30}; }),
              HasSubstr("'half'"));
  const Ids outside{0, 5};
  EXPECT_THAT(
      refusal(ErrorCode::node_out_of_range, [&](auto& list) { list.splits = {{"test", outside}}; }),
      HasSubstr("'test' names node 5"));

  const Graph graph = client.load("g", given.list, {.overwrite = true});
  EXPECT_THAT(failure(kInvalid, [&] { graph.sample({0}, {.edge_attrs = {"y"}}); }),
              AllOf(HasSubstr("no edge attribute 'y'"), HasSubstr("'kind', 'x'")));
  EXPECT_THAT(failure(kInvalid, [&] { graph.split("train"); }), HasSubstr("no split 'train'"));
}

class SplitAttributes : public InACluster {};

TEST_P(SplitAttributes, AreSharedOutAndFetchedInOneMoreRound) {
  PrivateCluster& cluster = cluster_of(3);
  const Attributed given(skewed_edges(30'000, 200'000, 1));
  const Client first = cluster[0].connect();
  const GraphInfo whole = first.load("whole", given.list, {.overwrite = true}).info();
  Ids owners(30'000);
  for (std::size_t node = 0; node < owners.size(); ++node) owners[node] = node % 5 == 0 ? 2 : 0;
  const Ids copied = first_ids(100);

  for (const Partitioning& partition : {Partitioning{Partitioner::table, owners, copied},
                                        {Partitioner::range},
                                        {Partitioner::hash}}) {
    first.load("g", given.list, {.overwrite = true, .partition = partition});
    for (int rank = 0; rank < 3; ++rank) {
      const Client client = cluster[rank].connect();
      for (const char* name : {"whole", "g"}) {
        const Batch batch =
            client.graph(name).sample(first_ids(300), Attributed::asking_all(device()));
        given.expect_rows(batch, batch.edge.to_vector());
      }
    }
  }

  const Graph graph = first.graph("g");
  for (const Part& part : graph.info().parts) EXPECT_LT(part.host_bytes, whole.host_bytes * 2 / 5);
  const auto traffic_for = [&](const SampleOptions& options) {
    const Traffic before = cluster_status(first).traffic;
    graph.sample(first_ids(3000), options);
    return cluster_status(first).traffic - before;
  };
  const Traffic traffic = traffic_for({.device = device(), .node_attrs = {"x"}});
  const auto remote = std::ranges::count_if(
      first_ids(3000), [&](auto node) { return graph.partition_book().owner(node) != 0; });
  EXPECT_EQ(std::pair(traffic.rounds, traffic.exchanges), std::pair(1UL, 3UL));
  EXPECT_EQ(traffic.remote_attribute_bytes, remote * 400);
  EXPECT_GT(uses_nccl() ? traffic.nccl_bytes : traffic.zeromq_bytes, 0);
  EXPECT_THAT(failure(ErrorCode::invalid_argument, [&] { graph.node_attr("x"); }),
              HasSubstr("is partitioned"));
}

TEST_P(SplitAttributes, OutliveARestartAndNeverComeFromARankThatIsDown) {
  PrivateCluster cluster(2, config(), transport());
  const Attributed given(skewed_edges(300, 2000, 2));
  const Client client = cluster[0].connect();
  const Graph graph = client.load("g", given.list, {.partition = {Partitioner::range}});
  const SampleOptions no_hops{.device = device(), .node_attrs = {"y"}};
  cluster[1].stop(SIGKILL);
  EXPECT_THAT(failure(ErrorCode::peer_unavailable, [&] { graph.sample({299}, no_hops); }),
              HasSubstr("rank 1"));
  EXPECT_EQ(graph.sample({0}, no_hops).node_attrs.at("y").size_bytes(), 8);

  cluster.restart(1);
  ASSERT_TRUE(eventually([&] { return peers_up(client) == 2; }));
  const Batch batch = graph.sample(first_ids(300), Attributed::asking_all(device()));
  given.expect_rows(batch, batch.edge.to_vector());
}

TEST_P(SplitAttributes, PastAQuotaAreRefusedBeforeTheyAreFetched) {
  PrivateCluster cluster(2, config("memory.client_results = 4_000_000\n"), transport());
  const Attributed given(skewed_edges(30'000, 2000, 2));
  const Client client = cluster[0].connect();
  const Graph graph = client.load("g", given.list, {.partition = {Partitioner::range}});
  failure(ErrorCode::quota_exceeded,
          [&] { graph.sample(first_ids(30'000), {.device = device(), .node_attrs = {"x"}}); });
  EXPECT_EQ(cluster_status(client).traffic.remote_attribute_bytes, 0);
}

TEST(SplitAttributesOnAGpu, ThatDoNotFitKeepSomeRowsThere) {
  if (!has_gpu()) GTEST_SKIP() << "no GPU";
  const Attributed given(skewed_edges(30'000, 200'000, 1));
  PrivateCluster cluster(2, "device = 0\nmemory.gpu_graphs = 6_000_000\n", "");
  const Graph graph =
      cluster[0].connect().load("g", given.list, {.partition = {Partitioner::hash}});
  EXPECT_GT(graph.info().placements[0].pinned_bytes, 0);
  EXPECT_GT(graph.info().placements[0].gpu_bytes, 5'999'000);
  const Batch batch = graph.sample(first_ids(30'000), Attributed::asking_all(Device::cuda()));
  given.expect_rows(batch, batch.edge.to_vector());
}

INSTANTIATE_TEST_SUITE_P(, SplitAttributes, testing::Values(kCpu, kGpu), mode_name);

}  // namespace
}  // namespace hopd::test
