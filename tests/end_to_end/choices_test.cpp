// What a caller may choose for each batch: its negatives, its excluded edges and its place in a
// queue.
#include <cmath>

#include "tests/end_to_end/fixture.h"
#include "tests/support/chi_square.h"

namespace hopd::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Choices : public InEachMode {
 protected:
  // Five nodes, which come into being at the times 30, 10, 20, 20 and 50.
  static Graph graph_with_node_times() {
    static constexpr std::array<std::int64_t, 5> kTimes{30, 10, 20, 20, 50};
    const Ids ends{1, 2};
    const Partitioner method = GetParam().ranks > 1 ? Partitioner::hash : Partitioner::automatic;
    return connect().load("g",
                          {.sources = ends,
                           .targets = ends,
                           .node_attrs = {{{"born", DType::int64, {5}}, kTimes.data()}},
                           .time_attr = "born"},
                          {.overwrite = true, .partition = {method}});
  }

  // How often each pair is a negative of 6,000 links from 1 to 1.
  static std::map<Ids, std::int64_t> negatives_of(const Graph& graph, const LinkOptions& links,
                                                  std::optional<std::int64_t> time,
                                                  bool strict = false) {
    const Ids ends(6000, 1);
    SampleOptions options{.seed = 7, .device = device(), .strict = strict};
    if (time) options.seed_times = Ids(ends.size(), *time);
    const Batch batch = graph.sample_links(ends, ends, options, links);
    const Ids nodes = batch.node.to_vector();
    const auto& [sources, targets, positives] = batch.links;
    std::map<Ids, std::int64_t> counts;
    for (std::size_t i = positives; i < targets.size(); ++i) {
      ++counts[{nodes[sources[i % sources.size()]], nodes[targets[i]]}];
    }
    return counts;
  }
};

TEST_P(Choices, NegativesExistAtTheirLinksTime) {
  const Graph graph = graph_with_node_times();
  const LinkOptions triplets{Negatives::triplet};
  EXPECT_TRUE(as_likely_as(negatives_of(graph, triplets, 30),
                           {{{1, 0}, 0.25}, {{1, 1}, 0.25}, {{1, 2}, 0.25}, {{1, 3}, 0.25}}));
  EXPECT_TRUE(as_likely_as(negatives_of(graph, triplets, 30, true),
                           {{{1, 1}, 1 / 3.0}, {{1, 2}, 1 / 3.0}, {{1, 3}, 1 / 3.0}}));
  const auto pairs = negatives_of(graph, {Negatives::binary}, 29);
  EXPECT_TRUE(equally_likely(pairs, 9));
  EXPECT_TRUE(pairs.contains({1, 1}) && pairs.contains({2, 2}) && pairs.contains({3, 3}));
  EXPECT_THAT(negatives_of(graph, triplets, 0), ElementsAre(testing::Pair(Ids{1, 1}, 6000)));
  EXPECT_TRUE(equally_likely(negatives_of(graph, triplets, std::nullopt), 5));
}

TEST_P(Choices, NegativesGoByTheirWeights) {
  const Graph graph = graph_with_node_times();
  const LinkOptions links{.negatives = Negatives::binary,
                          .source_weights = {0, 0, 0, 2, 0},
                          .target_weights = {1, 0, 3, 0, 4}};
  EXPECT_TRUE(as_likely_as(negatives_of(graph, links, std::nullopt),
                           {{{3, 0}, 0.125}, {{3, 2}, 0.375}, {{3, 4}, 0.5}}));
  EXPECT_TRUE(as_likely_as(negatives_of(graph, links, 30), {{{3, 0}, 0.25}, {{3, 2}, 0.75}}));
  EXPECT_THAT(negatives_of(graph, links, 10), ElementsAre(testing::Pair(Ids{3, 2}, 6000)));
  for (const std::vector<double>& weights :
       {std::vector<double>{1, 1}, {0, 0, 0, 0, 0}, {2, -1, 0, 0, 0}, {1, NAN, 0, 0, 0}}) {
    const LinkOptions wrong{.negatives = Negatives::triplet, .target_weights = weights};
    EXPECT_THAT(failure(ErrorCode::invalid_argument, [&] { negatives_of(graph, wrong, 30); }),
                HasSubstr("weights for the negatives' targets"));
  }
}

TEST_P(Choices, NegativesMayAvoidLoopsAndRepeats) {
  LinkOptions links{.negatives = Negatives::binary,
                    .amount = 19.5 / 6000,
                    .avoid_loops = true,
                    .avoid_repeats = true};
  const auto pairs = negatives_of(graph_with_node_times(), links, std::nullopt);
  EXPECT_EQ(pairs.size(), 20);
  for (const auto& [pair, count] : pairs) EXPECT_NE(pair[0], pair[1]);
  links.amount = 0.01;
  EXPECT_EQ(negatives_of(graph_with_node_times(), links, std::nullopt).size(), 20);
}

TEST_P(Choices, EdgesAreExcludedByIdInEveryHopAndTheirTwinsStay) {
  const Graph graph = load(connect(), {4, {1, 1, 2, 3, 3}, {0, 0, 0, 1, 1}});
  SampleOptions options{
      .fanouts = {-1, -1}, .device = device(), .excluded_edges = {{"", {4, 2, -1, 0, 99}}}};
  EXPECT_THAT(graph.sample({0}, options).node.to_vector(), ElementsAre(0, 1, 3));
  options.edge_ids = true;
  EXPECT_THAT(graph.sample_links({0}, {0}, options).edge.to_vector(), ElementsAre(1, 3));
  EXPECT_THAT(failure(ErrorCode::invalid_argument,
                      [&] { graph.sample_links({0}, {0}, options, {.exclude = Exclude::self}); }),
              HasSubstr("Choose one way"));
}

TEST_P(Choices, ASubgraphMayRepeatNodes) {
  const Graph graph = load(connect(), small_tree());
  EXPECT_EQ(contents(graph.subgraph({1, 0, 1, 3, 0},
                                    {.edge_ids = true, .device = device(), .allow_repeats = true})),
            (Sample{{1, 0, 1, 3, 0}, {3, 0, 3, 0}, {0, 1, 2, 4}, {2, 0, 2, 0}, {5, 0}, {4}}));
}

TEST_P(Choices, AQueueGivesEachSampleInItsTurn) {
  const Graph graph = load(connect(), skewed_edges(2000, 40'000, 8));
  const LinkOptions links{Negatives::binary, 2};
  const auto options = [](std::int64_t i) {
    return SampleOptions{.fanouts = {i % 7, 3}, .edge_ids = true, .seed = i, .device = device()};
  };
  BatchQueue queue = graph.queue({.links = links});
  failure(ErrorCode::node_out_of_range, [&] { queue.push({{"", {2000}}}, {}); });
  std::size_t longest = 0;
  for (std::int64_t pushed = 0, taken = 0; taken < 100; ++taken) {
    for (; pushed < 100 && queue.room() > 0; ++pushed) {
      pushed % 2 == 0 ? queue.push({{"", {pushed}}}, options(pushed))
                      : queue.push_links({pushed}, {5}, options(pushed));
    }
    longest = std::max(longest, queue.size());
    EXPECT_EQ(contents(queue.pop()),
              contents(taken % 2 == 0 ? graph.sample({taken}, options(taken))
                                      : graph.sample_links({taken}, {5}, options(taken), links)));
  }
  EXPECT_GT(longest, 1);
  EXPECT_THAT(failure(ErrorCode::invalid_argument, [&] { queue.pop(); }), HasSubstr("empty"));
}

INSTANTIATE_TEST_SUITE_P(, Choices, testing::Values(kCpu, kGpu, kCpuCluster, kGpuCluster),
                         mode_name);

}  // namespace
}  // namespace hopd::test
