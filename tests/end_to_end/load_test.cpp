#include <sys/mman.h>

#include <csignal>
#include <set>
#include <thread>

#include "tests/end_to_end/fixture.h"
#include "tests/support/property.h"

namespace hopd::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// For each target, its (source, edge id) entries in order.
using Columns = std::vector<std::vector<std::pair<std::int64_t, std::int64_t>>>;

Columns stored_columns(const Graph& graph) {
  const Csc csc = graph.csc();
  Columns columns(graph.num_nodes());
  for (std::size_t node = 0; node < columns.size(); ++node) {
    for (std::int64_t entry = csc.offsets[node]; entry < csc.offsets[node + 1]; ++entry) {
      columns[node].emplace_back(csc.sources[entry],
                                 csc.edge_ids.empty() ? entry : csc.edge_ids[entry]);
    }
  }
  return columns;
}

Columns expected_columns(const Edges& edges, const LoadOptions& options) {
  Columns columns(edges.num_nodes);
  std::set<std::pair<std::int64_t, std::int64_t>> seen;
  const auto add = [&](std::int64_t source, std::int64_t target, std::int64_t id) {
    if (!options.coalesce || seen.emplace(source, target).second) {
      columns[target].emplace_back(source, id);
    }
  };
  for (std::int64_t id = 0; id < std::ssize(edges.sources); ++id) {
    add(edges.sources[id], edges.targets[id], id);
    if (options.undirected && edges.sources[id] != edges.targets[id]) {
      add(edges.targets[id], edges.sources[id], id);
    }
  }
  return columns;
}

Client connect() { return shared_daemon(kCpu.config).connect(); }

TEST(Load, StoresWhatTheRulesSay) {
  const Client client = connect();
  check_property([&](bool undirected, bool coalesce, bool in_column_order) {
    Edges edges = skewed_edges(*between<std::int64_t>(1, 40), *between<std::int64_t>(0, 120),
                               *between(0, 1000));
    if (in_column_order) std::ranges::sort(edges.targets);
    const LoadOptions options{undirected, coalesce, true};
    const Graph graph = client.load("g", {edges.sources, edges.targets, edges.num_nodes}, options);
    const Columns expected = expected_columns(edges, options);
    RC_ASSERT(stored_columns(graph) == expected);
    RC_ASSERT(graph.num_edges() == graph.csc().offsets.back());
    RC_ASSERT(graph.info().max_in_degree ==
              std::ssize(std::ranges::max(expected, {}, &Columns::value_type::size)));
  });
}

TEST(Load, SpansManyMessagesAndReportsProgress) {
  const Edges& edges = large_random_edges();
  std::vector<double> shares;
  const LoadOptions options{.undirected = true, .overwrite = true, .progress = [&](double share) {
                              shares.push_back(share);
                            }};
  EXPECT_EQ(stored_columns(connect().load("g", {edges.sources, edges.targets}, options)),
            expected_columns(edges, options));
  EXPECT_TRUE(shares.size() > 4 && std::ranges::is_sorted(shares) && shares.back() == 1);
}

TEST(Load, TakesEightBytesANodeAndFourAnEdgeInColumnOrder) {
  Edges edges = large_random_edges();
  std::ranges::sort(edges.targets);
  const Graph graph = load(connect(), edges);
  EXPECT_TRUE(graph.csc().edge_ids.empty());
  EXPECT_LE(graph.info().host_bytes, 8 * 100'000 + 4 * 2'000'000 + 3 * 4096);
}

TEST(Load, TheSharedViewCannotBeMadeWritableAndOutlivesItsGraph) {
  const Csc csc = load(connect(), small_tree(), "viewed").csc();
  connect().drop("viewed");
  EXPECT_EQ(mprotect(const_cast<std::int64_t*>(csc.offsets.data()), 4096, PROT_READ | PROT_WRITE),
            -1);
  EXPECT_THAT(csc.offsets, ElementsAre(0, 2, 3, 3, 3, 3));
}

TEST(Load, TheSameEdgesInAnyIntegerTypeAreTheSameContent) {
  const Client client = connect();
  const std::vector<std::int32_t> pairs{1, 0, 2, 0, 3, 1};
  const Graph wide = load(client, small_tree());
  const std::uint64_t built = client.status().graphs_built;
  const Graph narrow = client.load("g", {{pairs.data(), 3, 2}, {pairs.data() + 1, 3, 2}, 5});
  EXPECT_EQ(narrow.info().version, wide.info().version);
  EXPECT_EQ(client.status().graphs_built, built);
  EXPECT_THAT(
      failure(ErrorCode::graph_exists, [&] { client.load("g", {{1, 2, 3}, {0, 0, 1}, 6}); }),
      HasSubstr("overwrite"));
  failure(ErrorCode::graph_exists,
          [&] { client.load("g", {{1, 2, 3}, {0, 0, 1}, 5}, {.undirected = true}); });
}

TEST(Load, ManyAtOnceBuildOnce) {
  const Edges& edges = large_random_edges();
  const std::uint64_t built = connect().status().graphs_built;
  std::vector<std::jthread> loaders(4);
  for (std::jthread& loader : loaders) {
    loader = std::jthread([&, client = connect()] {
      EXPECT_EQ(client.load("raced", {edges.sources, edges.targets}).num_edges(), 2'000'000);
    });
  }
  loaders.clear();
  EXPECT_EQ(connect().status().graphs_built, built + 1);
}

TEST(Load, BadInputIsNamedAndLeavesNothing) {
  PrivateDaemon daemon(kCpu.config);
  const Client client = daemon.connect();
  const auto refusal = [&](ErrorCode code, const std::string& name, const EdgeList& edges) {
    return failure(code, [&] { client.load(name, edges); });
  };
  EXPECT_THAT(refusal(ErrorCode::invalid_argument, "g", {{1, 2}, {0}}),
              HasSubstr("2 sources but 1 targets"));
  EXPECT_THAT(refusal(ErrorCode::node_out_of_range, "g", {{1, -3}, {0, 0}}),
              HasSubstr("sources[1] is -3"));
  const std::vector<std::int32_t> narrow{1, INT32_MIN};
  EXPECT_THAT(refusal(ErrorCode::node_out_of_range, "g", {narrow, {0, 0}}),
              HasSubstr("sources[1] is -2147483648"));
  EXPECT_THAT(refusal(ErrorCode::node_out_of_range, "g", {{1}, {2}, 2}),
              HasSubstr("targets[0] is 2"));
  refusal(ErrorCode::limit_exceeded, "g", {{1}, {0}, -1});
  const std::vector<std::string> twins{"a", "a"};
  EXPECT_THAT(refusal(ErrorCode::invalid_argument, "g", {{1}, {0}, {}, twins}), HasSubstr("'a'"));
  for (const std::string& name :
       {std::string(), std::string("../g"), std::string("a b"), std::string(129, 'g')}) {
    EXPECT_THAT(refusal(ErrorCode::invalid_argument, name, {{1}, {0}}),
                HasSubstr("cannot name a graph"));
  }

  Ids sources{1, 2};
  const auto meddle = [&](double /*share*/) { sources[0] = 0; };
  failure(ErrorCode::invalid_argument,
          [&] { client.load("g", {sources, {0, 0}}, {.progress = meddle}); });
  const auto give_up = [](double share) {
    if (share > 0.5) throw std::logic_error("enough");
  };
  EXPECT_THROW(client.load("g", {{1}, {0}}, {.progress = give_up}), std::logic_error);

  EXPECT_TRUE(client.list().empty());
  EXPECT_TRUE(eventually([&] { return client.status().host_graphs.used == 0; }));
  EXPECT_TRUE(std::filesystem::is_empty(daemon.state_dir() / "graphs"));
}

TEST(Load, IdsAreKeptWithTheGraphEvenWhenItIsCoalesced) {
  const std::vector<std::string> ids{"ann", "", "zoë"};
  const Graph graph =
      connect().load("g", {{2, 2}, {0, 0}, {}, ids}, {.coalesce = true, .overwrite = true});
  EXPECT_EQ(graph.num_edges(), 1);
  EXPECT_EQ(graph.to_ids({0, 1, 2}), ids);
  EXPECT_THAT(graph.to_index(std::vector<std::string>{"zoë", "ann", "zoë"}), ElementsAre(2, 0, 2));
  EXPECT_THAT(failure(ErrorCode::node_out_of_range,
                      [&] { graph.to_index(std::vector<std::string>{"bob"}); }),
              HasSubstr("'bob'"));
  failure(ErrorCode::node_out_of_range, [&] { graph.to_ids({3}); });
}

TEST(TemporaryGraphs, AreSharedByContentAndGoWithTheirLastHandle) {
  const PrivateDaemon daemon(kCpu.config);
  const Client client = daemon.connect();
  const auto hold = [&](const Edges& edges) {
    return daemon.connect().load("g", {edges.sources, edges.targets}, {.temporary = true});
  };
  const Graph stored = load(client, star(2));
  const std::uint64_t stored_bytes = client.status().host_graphs.used;
  std::uint64_t version = 0;
  {
    const std::vector held{hold(star(3)), hold(star(3)), hold(star(4))};
    version = held[0].info().version;
    EXPECT_EQ(client.status().graphs_built, 3);
    EXPECT_EQ(client.graph("g", version).num_edges(), 3);
    EXPECT_EQ(client.graph("g").num_edges(), 2);
    EXPECT_EQ(client.list().size(), 1);
  }
  EXPECT_TRUE(eventually([&] { return client.status().host_graphs.used == stored_bytes; }));
  failure(ErrorCode::graph_gone, [&] { client.graph("g", version); });
  failure(ErrorCode::invalid_argument,
          [&] { client.load("g", {}, {.partition = {Partitioner::hash}, .temporary = true}); });
}

TEST(Handles, KeepTheirVersionUntilARestart) {
  PrivateDaemon daemon(kCpu.config);
  const Client client = daemon.connect();
  const auto neighbours = [](const Graph& graph) {
    return graph.sample({0}, {.fanouts = {-1}}).row.size();
  };
  const Graph overwritten = load(client, star(2));
  const Graph current = load(client, star(3));
  const Graph dropped = load(client, star(4), "other");
  client.drop("other");
  EXPECT_EQ(neighbours(overwritten), 2);
  EXPECT_EQ(neighbours(dropped), 4);
  failure(ErrorCode::graph_not_found, [&] { client.graph("other"); });
  failure(ErrorCode::graph_not_found, [&] { client.drop("other"); });

  daemon.stop(SIGKILL);
  daemon.start(kCpu.config);
  EXPECT_EQ(neighbours(current), 3);
  EXPECT_THAT(failure(ErrorCode::graph_gone, [&] { neighbours(overwritten); }), HasSubstr("'g'"));
  failure(ErrorCode::graph_gone, [&] { dropped.csc(); });
}

}  // namespace
}  // namespace hopd::test
