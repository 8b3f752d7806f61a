// What each rank stores, and that a change reaches all of them or none.
#include <fstream>
#include <future>
#include <set>
#include <thread>

#include "daemon/store/manifest_file.h"
#include "tests/end_to_end/cluster/fixture.h"

namespace hopd::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::Each;
using testing::HasSubstr;

class ClusterLoad : public InACluster {
 protected:
  // The edge count of "g" on each rank, or -1.
  static Ids edge_counts(PrivateCluster& cluster) {
    Ids counts(cluster.ranks(), -1);
    for (int rank = 0; rank < cluster.ranks(); ++rank) {
      for (const GraphInfo& graph : cluster[rank].connect().list()) counts[rank] = graph.num_edges;
    }
    return counts;
  }

  static bool holds_only_its_graph(PrivateDaemon& rank) {
    const fs::path graphs = rank.state_dir() / "graphs";
    std::set<daemon::Digest> listed;
    const daemon::ManifestFile file(graphs / "g.hopd");
    for (const daemon::ArrayEntry& array : file.manifest.arrays) {
      if (array.bytes > 0) listed.insert(array.digest);
    }
    return std::distance(fs::directory_iterator(graphs), {}) == 2 &&
           std::distance(fs::directory_iterator(graphs / "g.arrays"), {}) == std::ssize(listed);
  }

  static void expect_served_everywhere(PrivateCluster& cluster, const Edges& edges) {
    const Sample expected = draw_alone(edges, first_ids(100), {3, 3});
    for (int rank = 0; rank < cluster.ranks(); ++rank) {
      EXPECT_EQ(draw(cluster[rank].connect().graph("g"), first_ids(100), {3, 3}), expected);
    }
  }
};

TEST_P(ClusterLoad, RangesAreBalanced) {
  for (const Partitioner method : {Partitioner::range, Partitioner::automatic}) {
    const Client client = cluster_of(3)[1].connect();
    EXPECT_EQ(std::pair(client.rank(), client.num_ranks()), std::pair(1, 3));
    client.load("seven", {{}, {}, 1}, {.overwrite = true});
    const PartitionBook book = load_split(client, Edges{7}, {method}, "seven").partition_book();
    EXPECT_EQ(book.num_nodes(), 7);
    EXPECT_EQ((std::vector{book.nodes_on(0), book.nodes_on(1), book.nodes_on(2)}),
              (std::vector<Ids>{{0, 1, 2}, {3, 4}, {5, 6}}));
    EXPECT_EQ((Ids{book.owner(2), book.owner(3), book.owner(4), book.owner(5)}), (Ids{0, 1, 1, 2}));
    EXPECT_THAT(failure(ErrorCode::node_out_of_range, [&] { book.owner(7); }), HasSubstr("is 7"));
    EXPECT_THAT(failure(ErrorCode::invalid_argument, [&] { book.nodes_on(3); }),
                HasSubstr("0 to 2"));
  }
}

// Against the columns of the same load on one daemon.
TEST_P(ClusterLoad, EachRankMapsItsOwnColumnsWithGlobalIds) {
  PrivateCluster& cluster = cluster_of(3);
  Edges in_order = skewed_edges(400, 9000, 1);
  std::ranges::sort(in_order.targets);
  for (const Edges& edges : {skewed_edges(400, 9000, 1), in_order, Edges{2}, Edges{}}) {
    for (const auto& [undirected, coalesce] :
         {std::pair{false, false}, {true, false}, {true, true}}) {
      const EdgeList list{edges.sources, edges.targets, edges.num_nodes};
      const LoadOptions options{undirected, coalesce, true, {}, {Partitioner::hash}};
      const Csc whole = shared_daemon(kCpu.config).connect().load("alone", list, options).csc();
      cluster[1].connect().load("g", list, options);
      for (int rank = 0; rank < 3; ++rank) {
        const Graph graph = cluster[rank].connect().graph("g");
        const PartitionBook book = graph.partition_book();
        const Ids nodes = book.nodes_on(rank);
        const Csc part = graph.csc();
        ASSERT_EQ(part.nodes.size(), nodes.size());
        EXPECT_NEAR(static_cast<double>(nodes.size()), static_cast<double>(edges.num_nodes) / 3, 1);
        std::int64_t cut = 0;
        for (std::size_t row = 0; row < nodes.size(); ++row) {
          ASSERT_EQ(part.nodes[row], nodes[row]);
          const std::int64_t degree = whole.offsets[nodes[row] + 1] - whole.offsets[nodes[row]];
          ASSERT_EQ(part.offsets[row + 1] - part.offsets[row], degree);
          for (std::int64_t i = 0; i < degree; ++i) {
            const std::int64_t here = part.offsets[row] + i;
            const std::int64_t there = whole.offsets[nodes[row]] + i;
            ASSERT_EQ(part.sources[here], whole.sources[there]);
            ASSERT_EQ(part.edge_ids.empty() ? part.first_edge_ids[row] + i : part.edge_ids[here],
                      whole.edge_ids.empty() ? there : whole.edge_ids[there]);
            cut += book.owner(part.sources[here]) != rank ? 1 : 0;
          }
        }
        const Part told = graph.info().parts.at(rank);
        EXPECT_EQ((Ids{told.nodes, told.edges, told.cut_edges}),
                  (Ids{std::ssize(nodes), part.offsets.back(), cut}));
      }
    }
  }
}

TEST_P(ClusterLoad, ABadTableIsRefused) {
  const Client client = cluster_of(2)[0].connect();
  const auto refusal = [&](const Partitioning& partition) {
    return failure(ErrorCode::invalid_argument,
                   [&] { load_split(client, small_tree(), partition, "bad"); });
  };
  EXPECT_THAT(refusal({Partitioner::table, {0, 1, 0, 1}}), HasSubstr("4 owners for 5 nodes"));
  EXPECT_THAT(refusal({Partitioner::table, {0, 1, 2, 1, 0}}), HasSubstr("owners[2] is 2"));
  EXPECT_THAT(refusal({Partitioner::hash, {}, {5}}), HasSubstr("copied[0] is 5"));
  EXPECT_THAT(refusal({Partitioner::hash, {0, 0, 0, 0, 0}}), HasSubstr("ignored"));
  failure(ErrorCode::graph_not_found, [&] { client.graph("bad"); });
}

TEST_P(ClusterLoad, AGraphThatFitsNoRankIsPartitionedAndOneThatFitsNowhereChangesNothing) {
  PrivateCluster cluster(3, config("memory.host_graphs = '12MiB'"), transport());
  const Client client = cluster[1].connect();
  EXPECT_EQ(load_split(client, large_random_edges(), {}).info().partitioner, "hash");
  const Ids owners(100'000, 2);
  EXPECT_THAT(
      failure(ErrorCode::out_of_memory,
              [&] { load_split(client, large_random_edges(), {Partitioner::table, owners}); }),
      AllOf(HasSubstr("rank 2"), HasSubstr("memory.host_graphs")));
  expect_served_everywhere(cluster, large_random_edges());
  for (int rank = 0; rank < 3; ++rank) {
    const Client each = cluster[rank].connect();
    const std::uint64_t part = each.graph("g").info().host_bytes;
    EXPECT_TRUE(eventually([&] { return each.status().host_graphs.used == part; }));
  }
}

TEST_P(ClusterLoad, TheSameContentFromEveryRankBuildsOnce) {
  PrivateCluster cluster(3, config(), transport());
  const Edges& edges = large_random_edges();
  const auto load_at = [&](int rank, Partitioner method) {
    return cluster[rank]
        .connect()
        .load("g", {edges.sources, edges.targets}, {.partition = {method}})
        .info();
  };
  std::array<std::future<GraphInfo>, 3> loads;
  for (int rank = 0; rank < 3; ++rank) {
    loads[rank] = std::async(std::launch::async, load_at, rank, Partitioner::hash);
  }
  for (auto& each : loads) EXPECT_EQ(each.get().parts.size(), 3);
  EXPECT_EQ(load_at(1, Partitioner::automatic).partitioner, "hash");
  EXPECT_THAT(failure(ErrorCode::graph_exists, [&] { load_at(2, Partitioner::range); }),
              HasSubstr("partitioned in another way"));
  EXPECT_THAT(failure(ErrorCode::graph_exists, [&] { cluster[2].connect().load("g", {{1}, {0}}); }),
              HasSubstr("other content"));
  for (int rank = 0; rank < 3; ++rank) EXPECT_EQ(cluster[rank].connect().status().graphs_built, 1);
}

TEST_P(ClusterLoad, RivalLoadsAndDropsLeaveEveryRankAlike) {
  PrivateCluster cluster(3, config(), transport());
  const auto rival = [&](int rank) {
    const Client client = cluster[rank].connect();
    for (int turn = 0; turn < 8; ++turn) {
      load_split(client, star(10 * turn + rank),
                 {turn % 2 == 0 ? Partitioner::hash : Partitioner::automatic});
      if (turn % 3 != 0) continue;
      try {
        client.drop("g");
      } catch (const Error& error) {
        EXPECT_EQ(error.code(), ErrorCode::graph_not_found) << error.what();
      }
    }
  };
  std::array<std::future<void>, 3> rivals;
  for (int rank = 0; rank < 3; ++rank) rivals[rank] = std::async(std::launch::async, rival, rank);
  for (auto& each : rivals) each.get();
  const Ids counts = edge_counts(cluster);
  EXPECT_THAT(counts, Each(AllOf(counts[0], testing::Ge(70))));
}

TEST_P(ClusterLoad, WithARankDownNothingChanges) {
  PrivateCluster cluster(3, config(), transport());
  const Client client = cluster[1].connect();
  load_split(client, star(5), {});
  cluster[2].stop(SIGKILL);
  ASSERT_TRUE(eventually([&] { return peers_up(client) == 2; }));
  EXPECT_THAT(failure(ErrorCode::peer_unavailable, [&] { client.drop("g"); }), HasSubstr("rank 2"));
  EXPECT_THAT(failure(ErrorCode::peer_unavailable, [&] { load_split(client, star(6), {}); }),
              HasSubstr("rank 2"));
  EXPECT_EQ(load_split(client, star(5), {}).num_edges(), 5);
  cluster.restart(2);
  cluster.wait_until_all_are_up();
  EXPECT_THAT(edge_counts(cluster), Each(5));
  client.drop("g");
  EXPECT_THAT(edge_counts(cluster), Each(-1));
}

TEST_P(ClusterLoad, ARankKilledDuringALoadLeavesTheOldGraphEverywhereOrTheNew) {
  PrivateCluster cluster(3, config(), transport());
  const std::array versions{random_edges(2000, 40'000, 1), random_edges(2000, 50'000, 2)};
  std::size_t current = 0;
  load_split(cluster[0].connect(), versions[current], {Partitioner::hash});
  // The kill follows the last edge by so many microseconds, which spreads it over the commit.
  for (const int delay : {0, 3000, 8000, 20'000}) {
    for (int victim = 0; victim < 3; ++victim) {
      const Edges& next = versions[1 - current];
      std::jthread killer;
      const auto kill_soon = [&](double share) {
        if (share < 1 || killer.joinable()) return;
        killer = std::jthread([&] {
          std::this_thread::sleep_for(std::chrono::microseconds(delay));
          cluster[victim].process().signal(SIGKILL);
        });
      };
      bool loaded = false;
      try {
        cluster[1].connect().load(
            "g", {next.sources, next.targets, next.num_nodes},
            {.overwrite = true, .progress = kill_soon, .partition = {Partitioner::hash}});
        loaded = true;
      } catch (const Error& error) {
        EXPECT_THAT(error.code(),
                    testing::AnyOf(ErrorCode::peer_unavailable, ErrorCode::daemon_unavailable))
            << error.what();
      }
      ASSERT_TRUE(killer.joinable());
      killer.join();
      cluster[victim].process().wait();
      cluster.restart(victim);
      cluster.wait_until_all_are_up();

      const Ids counts = edge_counts(cluster);
      ASSERT_THAT(counts, Each(loaded ? std::ssize(next.sources) : counts[0]));
      if (counts[0] == std::ssize(next.sources)) current = 1 - current;
      expect_served_everywhere(cluster, versions[current]);
      for (int rank = 0; rank < 3; ++rank) {
        EXPECT_TRUE(eventually([&] { return holds_only_its_graph(cluster[rank]); }));
      }
    }
  }
}

// Its files are put back as they were once it had staged the load, and later before the drop.
TEST_P(ClusterLoad, ARankThatMissedACommitAppliesItOnItsReturn) {
  PrivateCluster cluster(2, config(), transport());
  const bench::ScratchDir saved;
  const fs::path state = cluster[1].state_dir();
  const auto put_back = [&] {
    fs::copy(saved.path(), state,
             fs::copy_options::recursive | fs::copy_options::overwrite_existing);
    cluster.restart(1);
    cluster.wait_until_all_are_up();
  };
  load_split(cluster[0].connect(), star(200), {Partitioner::hash});
  fs::copy(state, saved.path(), fs::copy_options::recursive);
  load_split(cluster[0].connect(), random_edges(200, 3000, 1), {Partitioner::hash});
  cluster[1].stop(SIGKILL);
  fs::rename(state / "graphs/g.hopd", state / "graphs/g.3.staged");
  put_back();
  expect_served_everywhere(cluster, random_edges(200, 3000, 1));
  EXPECT_TRUE(holds_only_its_graph(cluster[1]));

  cluster[1].stop(SIGKILL);
  fs::remove_all(saved.path() / "graphs");  // Now only its manifest is old.
  put_back();
  expect_served_everywhere(cluster, random_edges(200, 3000, 1));

  fs::copy(state / "graphs", saved.path() / "graphs", fs::copy_options::recursive);
  cluster[0].connect().drop("g");
  cluster[1].stop(SIGKILL);
  put_back();
  EXPECT_THAT(edge_counts(cluster), Each(-1));
}

TEST_P(ClusterLoad, ARankThatLostItsDiskCostsTheOthersNothingAndALoadRepairsIt) {
  PrivateCluster cluster(2, config(), transport());
  const Edges edges = random_edges(200, 3000, 1);
  for (const int lost : {0, 1}) {
    const Client other = cluster[1 - lost].connect();
    const Graph graph = load_split(other, edges, {Partitioner::hash});
    cluster[lost].stop(SIGKILL);
    fs::remove_all(cluster[lost].state_dir());
    cluster.restart(lost);
    cluster.wait_until_all_are_up();
    EXPECT_FALSE(other.list().at(0).parts[lost].served);
    EXPECT_TRUE(other.list().at(0).parts[1 - lost].served);
    EXPECT_THAT(failure(ErrorCode::graph_gone, [&] { draw(graph, first_ids(100), {2}); }),
                AllOf(HasSubstr("rank " + std::to_string(lost)), HasSubstr("lacks its part")));
    EXPECT_THAT(failure(ErrorCode::graph_not_found, [&] { cluster[lost].connect().graph("g"); }),
                HasSubstr("Load the graph again"));
    other.load("g", {edges.sources, edges.targets, edges.num_nodes},
               {.partition = {Partitioner::hash}});
    expect_served_everywhere(cluster, edges);
  }
}

TEST_P(ClusterLoad, AStateDirectoryFromElsewhereIsLeftAlone) {
  PrivateCluster cluster(2, config(), transport());
  load_split(cluster[0].connect(), star(200), {Partitioner::hash});
  cluster[1].stop(SIGTERM);
  cluster[1].start(config());
  EXPECT_THAT(failure(ErrorCode::graph_not_found, [&] { cluster[1].connect().graph("g"); }),
              HasSubstr("the part of rank 1 of 2"));
  load(cluster[1].connect(), star(3), "own");
  cluster[1].stop(SIGTERM);
  std::ofstream(cluster[1].state_dir() / "manifest") << "damaged, and replaced by rank 0's";
  cluster.restart(1);
  cluster.wait_until_all_are_up();
  expect_served_everywhere(cluster, star(200));
  EXPECT_EQ(cluster[1].connect().graph("own").num_edges(), 3);

  PrivateCluster& foreign = cluster_of(2);
  load_split(foreign[0].connect(), star(4), {});
  cluster[1].stop(SIGTERM);
  fs::copy(foreign[1].state_dir() / "manifest", cluster[1].state_dir(),
           fs::copy_options::overwrite_existing);
  cluster.restart(1);
  const Client client = cluster[0].connect();
  EXPECT_TRUE(eventually([&] {
    return cluster_status(client).peers[1].trouble.find("another cluster") != std::string::npos;
  }));
  EXPECT_EQ(client.graph("g").num_edges(), 200);
}

INSTANTIATE_TEST_SUITE_P(, ClusterLoad, testing::Values(kCpu), mode_name);

}  // namespace
}  // namespace hopd::test
