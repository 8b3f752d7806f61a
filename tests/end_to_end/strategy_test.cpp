// Weights, times, trees, LABOR and links, on every device and placement.
#include <csignal>
#include <random>

#include "tests/end_to_end/fixture.h"
#include "tests/support/chi_square.h"

namespace hopd::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

constexpr std::int64_t kRepeats = 60'000;

Edges weighted_star(std::vector<double> weights) {
  Edges edges = star(std::ssize(weights));
  edges.weights = std::move(weights);
  return edges;
}

// Node 1 needs a block, and node 3 the whole GPU. Times repeat, and a fifth of the weights are 0.
const Edges& rich_edges() {
  static const Edges edges = [] {
    Edges made = skewed_edges(3000, 60'000, 2);
    for (int i = 0; i < 10'000; ++i) made.add(i % 3000, 1);
    for (int i = 0; i < 270'000; ++i) made.add(i % 2999, 3);
    std::mt19937 random(1);
    for (std::size_t i = 0; i < made.sources.size(); ++i) {
      made.weights.push_back(random() % 5 == 0 ? 0 : std::ldexp(1, static_cast<int>(random() % 9)));
      made.times.push_back(static_cast<std::int64_t>(random() % 1000) - 500);
    }
    return made;
  }();
  return edges;
}

// Of each sequence of k draws in proportion to weight, each from those not yet drawn, by subset.
void add_chances(std::vector<double> weights, std::int64_t k, Ids drawn, double chance,
                 std::map<Ids, double>& chances) {
  if (k == 0) {
    std::ranges::sort(drawn);
    chances[drawn] += chance;
    return;
  }
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  drawn.emplace_back();
  for (std::size_t i = 0; i < weights.size(); ++i) {
    const double weight = std::exchange(weights[i], 0);
    drawn.back() = static_cast<std::int64_t>(i);
    if (weight > 0) add_chances(weights, k - 1, drawn, chance * weight / total, chances);
    weights[i] = weight;
  }
}

class Strategies : public InEachMode {
 protected:
  static SampleOptions here(SampleOptions options) {
    options.edge_ids = true;
    options.device = device();
    options.seed = options.seed.value_or(7);
    return options;
  }

  static Sample draw(const Graph& graph, const Ids& seeds, const SampleOptions& options) {
    return contents(graph.sample(seeds, here(options)));
  }

  // How often node 0 draws each list of edges, all of one length.
  static std::map<Ids, std::int64_t> draws(const Graph& graph, const SampleOptions& options,
                                           std::int64_t repeats = kRepeats) {
    const Ids edges = draw(graph, Ids(repeats, 0), options).edge;
    const std::int64_t each = std::ssize(edges) / repeats;
    std::map<Ids, std::int64_t> counts;
    for (auto row = edges.begin(); row < edges.end(); row += each) ++counts[{row, row + each}];
    return counts;
  }
};

TEST_P(Strategies, EachSatisfiesTheReferenceWithTheCpusBytes) {
  const Reference reference(rich_edges());
  const Graph graph = load(connect(), reference.edges());
  const Graph on_cpu =
      load(shared_daemon("device = 'cpu'\nthreads = 1").connect(), reference.edges());
  const Ids seeds{1, 3, 0, 7, 7, 2999, 1500, 20, 21, 22};
  const Ids times{499, 490, -501, 0, 100, 7, 250, -490, -450, 0};
  for (const auto& [strategy, how] : {std::pair{Strategy::first, Draw::first},
                                      {Strategy::latest, Draw::last},
                                      {Strategy::uniform, Draw::distinct},
                                      {Strategy::uniform, Draw::with_replacement},
                                      {Strategy::reservoir, Draw::distinct},
                                      {Strategy::labor, Draw::distinct},
                                      {Strategy::weighted, Draw::distinct},
                                      {Strategy::weighted, Draw::with_replacement}}) {
    int variant = 0;
    for (const Ids& fanouts : {Ids{4, 3}, Ids{70, 0, 1}, Ids{-1}}) {
      for (const int trees : {0, 1, 2}) {
        const bool odd = ++variant % 2 == 1;
        if (trees == 2 && strategy == Strategy::weighted && how == Draw::with_replacement) continue;
        const Question question{seeds,
                                fanouts,
                                how,
                                odd,
                                strategy == Strategy::weighted,
                                trees > 0,
                                trees == 2 ? times : Ids{},
                                trees == 2 && odd};
        SampleOptions options{.fanouts = fanouts,
                              .strategy = strategy,
                              .replace = how == Draw::with_replacement,
                              .frontier = odd ? Frontier::all : Frontier::newest,
                              .edge_ids = true,
                              .seed = 7,
                              .disjoint = trees == 1,
                              .strict = question.strict};
        if (trees == 2) options.seed_times = times;
        SCOPED_TRACE(testing::Message()
                     << "strategy " << static_cast<int>(strategy) << ", variant " << variant);
        const Sample sample = draw(graph, seeds, options);
        ASSERT_TRUE(sample == contents(on_cpu.sample(seeds, options)));
        if (GetParam().name == kCpu.name) {
          ASSERT_TRUE(reference.allows(question, sample));
        }
      }
    }
  }
}

TEST_P(Strategies, OfEveryKindMayShareABurst) {
  const Graph graph = load(connect(), rich_edges());
  const Ids seeds = first_ids(300);
  const std::vector<SampleOptions> ways{
      here({.fanouts = {5, 5}}), here({.fanouts = {5, 5}, .strategy = Strategy::weighted}),
      here({.fanouts = {3}, .strategy = Strategy::labor, .edge_attrs = {"weight"}}),
      here({.fanouts = {2, 2, 2}, .edge_attrs = {"time"}, .seed_times = Ids(300, -400)})};
  std::vector<PendingBatch> pending;
  pending.reserve(12);
  for (int i = 0; i < 12; ++i) pending.push_back(graph.sample_async(seeds, ways[i % ways.size()]));
  for (std::size_t i = 0; i < pending.size(); ++i) {
    const Batch batch = pending[i].get();
    ASSERT_TRUE(contents(batch) == draw(graph, seeds, ways[i % ways.size()]));
    if (!batch.edge_attrs.contains("time")) continue;
    Ids times = batch.edge.to_vector();
    for (std::int64_t& each : times) each = rich_edges().times[each];
    EXPECT_TRUE(std::ranges::equal(batch.edge_attrs.at("time").to_bytes(),
                                   std::as_bytes(std::span(times))));
    EXPECT_EQ(std::ranges::max(times), -400);
  }
}

TEST_P(Strategies, ZeroWeightsAreNeverDrawn) {
  Graph graph = load(connect(), weighted_star({0, 1, 0, 3}));
  SampleOptions options{.strategy = Strategy::weighted};
  for (const std::int64_t fanout : {3, -1}) {
    options.fanouts = {fanout};
    EXPECT_THAT(draw(graph, {0}, options).node, ElementsAre(0, 2, 4));
  }
  options.fanouts = {1};
  for (const bool replace : {false, true}) {
    options.replace = replace;
    EXPECT_TRUE(as_likely_as(draws(graph, options), {{{1}, 0.25}, {{3}, 0.75}}));
    EXPECT_EQ(draw(load(connect(), weighted_star({0, 0, 0, 0}), "zeros"), {0}, options),
              (Sample{{0}, {}, {}, {}, {1, 0}, {0}}));
  }
}

TEST_P(Strategies, WeightedDrawsHaveTheirExactChances) {
  for (const auto& [weights, fanout] :
       {std::pair<std::vector<double>, std::int64_t>{{1, 2, 3, 4, 5}, 2},
        {{0.5, 0, 7, 1.25, 3, 3, 0.75}, 4},
        {{5e-324, 1e-323, 1.5e-323}, 1},
        {{4e307, 2e307, 1e307}, 2},
        {{1, 1, 2, 2, 3, 3, 1, 1, 2, 2, 3, 3, 1, 1, 2, 2, 3, 3, 1, 1, 9}, 2}}) {
    const Graph graph = load(connect(), weighted_star(weights));
    std::map<Ids, double> chances;
    add_chances(weights, fanout, {}, 1, chances);
    EXPECT_TRUE(
        as_likely_as(draws(graph, {.fanouts = {fanout}, .strategy = Strategy::weighted}), chances))
        << testing::PrintToString(weights);

    std::map<Ids, double> single;
    add_chances(weights, 1, {}, 1, single);
    chances.clear();
    for (const auto& [first, its] : single) {
      for (const auto& [second, also] : single) chances[{first[0], second[0]}] = its * also;
    }
    EXPECT_TRUE(as_likely_as(
        draws(graph, {.fanouts = {2}, .strategy = Strategy::weighted, .replace = true}), chances))
        << testing::PrintToString(weights);
  }
}

TEST_P(Strategies, FarApartWeightsKeepTheirProportions) {
  const Graph graph = load(connect(), weighted_star({1e30, 1e-30, 3e-30}));
  EXPECT_TRUE(as_likely_as(draws(graph, {.fanouts = {2}, .strategy = Strategy::weighted}),
                           {{{0, 1}, 0.25}, {{0, 2}, 0.75}}));
}

TEST_P(Strategies, ALongColumnIsDrawnByWeightToo) {
  std::vector<double> weights(9000);
  for (std::size_t i = 0; i < weights.size(); ++i) weights[i] = static_cast<double>(1 + i % 3);
  const Graph graph = load(connect(), weighted_star(weights));
  std::map<Ids, std::int64_t> kinds;
  for (const auto& [edges, count] :
       draws(graph, {.fanouts = {1}, .strategy = Strategy::weighted}, 6000)) {
    kinds[{edges[0] % 3}] += count;
  }
  EXPECT_TRUE(as_likely_as(kinds, {{{0}, 1.0 / 6}, {{1}, 2.0 / 6}, {{2}, 3.0 / 6}}));
}

TEST_P(Strategies, LargeTimesAreOrderedExactly) {
  constexpr std::int64_t kLarge = std::int64_t{1} << 53;
  Edges edges = star(2);
  edges.times = {kLarge + 1, kLarge};
  const Graph graph = load(connect(), edges);
  const auto sources = [&](Strategy strategy, std::int64_t time, bool strict = false) {
    return draw(graph, {0},
                {.fanouts = {1}, .strategy = strategy, .seed_times = Ids{time}, .strict = strict})
        .node;
  };
  EXPECT_THAT(sources(Strategy::latest, kLarge + 8), ElementsAre(0, 1));
  EXPECT_THAT(sources(Strategy::first, kLarge + 8), ElementsAre(0, 2));
  EXPECT_THAT(sources(Strategy::latest, kLarge), ElementsAre(0, 2));
  EXPECT_THAT(sources(Strategy::latest, kLarge, true), ElementsAre(0));
}

TEST_P(Strategies, AnEdgeHasItsSourcesTimeWhereNodesHaveThem) {
  const std::vector<float> born{0.0F, 2.5F, -1.0F, -0.0F};
  const Graph graph =
      connect().load("g",
                     {.sources = {1, 2, 0},
                      .targets = {0, 0, 3},
                      .node_attrs = {{{"born", DType::float32, {4}}, born.data()}},
                      .time_attr = "born"},
                     {.undirected = true, .overwrite = true, .partition = {Partitioner::hash}});
  const auto until = [&](double time, bool strict) {
    return draw(graph, {0}, {.fanouts = {-1}, .seed_times = std::vector{time}, .strict = strict})
        .node;
  };
  EXPECT_THAT(until(INFINITY, true), ElementsAre(0, 2, 3, 1));
  EXPECT_THAT(until(0, false), ElementsAre(0, 2, 3));
  EXPECT_THAT(until(0, true), ElementsAre(0, 2));
}

TEST_P(Strategies, UniformDrawsAmongTheEarlierEdgesAlike) {
  Edges edges = star(6);
  edges.times = {9, 1, 3, 8, 2, 4};
  const auto counts =
      draws(load(connect(), edges), {.fanouts = {1}, .seed_times = Ids(kRepeats, 4)});
  EXPECT_TRUE(as_likely_as(counts, {{{1}, 0.25}, {{2}, 0.25}, {{4}, 0.25}, {{5}, 0.25}}));
}

TEST_P(Strategies, DisjointSamplesKeepTheirSeeds) {
  const Graph graph = load(connect(), {3, {2, 2}, {0, 1}});
  EXPECT_EQ(draw(graph, {1, 0}, {.fanouts = {1}, .disjoint = true}),
            (Sample{{1, 0, 2, 2}, {2, 3}, {0, 1}, {1, 0}, {2, 2}, {2}, {0, 1, 0, 1}}));
}

TEST_P(Strategies, TreesTooManyForOneWordOfTheNodeTableStayApart) {
  constexpr std::int64_t kNodes = 1 << 22;
  constexpr std::int64_t kSeeds = 1 << 20;
  const Graph graph = load(connect(), {kNodes, {kNodes - 1, kNodes - 1, 0}, {0, 0, kNodes - 1}});
  const Sample sample = draw(graph, Ids(kSeeds, 0), {.fanouts = {2, 1}, .disjoint = true});
  EXPECT_THAT(sample.num_sampled_nodes, ElementsAre(kSeeds, kSeeds, 0));
  EXPECT_TRUE(std::ranges::equal(std::span(sample.batch).last(kSeeds), first_ids(kSeeds)));
  EXPECT_TRUE(std::ranges::equal(std::span(sample.row).last(kSeeds), first_ids(kSeeds)));
}

TEST_P(Strategies, LaborDrawsEverySubsetAlikeButOneForEqualColumns) {
  constexpr std::int64_t kPairs = 20'000;
  Edges edges{7 * kPairs};
  for (std::int64_t target = 0; target < 2 * kPairs; ++target) {
    for (std::int64_t i = 0; i < 5; ++i) edges.add(2 * kPairs + 5 * (target / 2) + i, target);
  }
  const Sample sample = draw(load(connect(), edges), first_ids(2 * kPairs),
                             {.fanouts = {2}, .strategy = Strategy::labor});
  EXPECT_THAT(sample.num_sampled_nodes, ElementsAre(2 * kPairs, 2 * kPairs));
  std::map<Ids, std::int64_t> subsets;
  for (std::size_t i = 0; i < sample.edge.size(); i += 4) {
    ++subsets[{sample.edge[i] % 5, sample.edge[i + 1] % 5}];
  }
  EXPECT_TRUE(equally_likely(subsets, 10));
}

TEST_P(Strategies, LinksKeepTheirOwnEdgesOutOfEveryHop) {
  // A ring of five, both ways, with 0>1 twice.
  const Graph graph =
      load(connect(), {5, {0, 1, 2, 3, 4, 1, 2, 3, 4, 0, 0}, {1, 2, 3, 4, 0, 0, 1, 2, 3, 4, 1}});
  const auto edges = [&](Exclude exclude) {
    return graph.sample_links({0, 3}, {1, 2}, here({.fanouts = {-1, -1}}), {.exclude = exclude})
        .edge.to_vector();
  };
  EXPECT_THAT(edges(Exclude::none), testing::SizeIs(11));
  EXPECT_THAT(edges(Exclude::self), UnorderedElementsAre(1, 2, 3, 4, 5, 6, 8, 9));
  EXPECT_THAT(edges(Exclude::reverse), UnorderedElementsAre(1, 3, 4, 6, 8, 9));
  const Sample again = contents(graph.sample_links(
      {0}, {1}, here({.fanouts = {-1, -1, -1}, .frontier = Frontier::all, .disjoint = true}),
      {.exclude = Exclude::reverse}));
  EXPECT_THAT(again.edge, testing::Each(testing::Not(testing::AnyOf(0, 5, 10))));
  EXPECT_THAT(again.num_sampled_nodes, ElementsAre(2, 2, 2, 2));
}

TEST_P(Strategies, CheckedNegativesAreUniformAmongThePairsThatAreNoEdges) {
  const Graph graph = load(connect(), small_tree());
  const auto negatives = [&](const LinkOptions& options) {
    const Batch batch = graph.sample_links(Ids(3000, 1), Ids(3000, 0), here({}), options);
    const Ids nodes = batch.node.to_vector();
    const auto& [sources, targets, positives] = batch.links;
    EXPECT_EQ(std::pair(nodes[sources[0]], nodes[targets[positives - 1]]), std::pair(1L, 0L));
    EXPECT_EQ(static_cast<double>(targets.size() - positives), 3000 * options.amount);
    std::map<Ids, std::int64_t> counts;
    for (std::size_t i = positives; i < targets.size(); ++i) {
      ++counts[{nodes[sources[i % sources.size()]], nodes[targets[i]]}];
    }
    return counts;
  };
  EXPECT_TRUE(equally_likely(negatives({Negatives::binary, 1.5}), 25));
  const auto checked = negatives({Negatives::binary, 2, true});
  EXPECT_TRUE(equally_likely(checked, 22));
  EXPECT_FALSE(checked.contains({1, 0}) || checked.contains({2, 0}) || checked.contains({3, 1}));
  EXPECT_TRUE(as_likely_as(negatives({Negatives::triplet, 3, true}),
                           {{{1, 1}, 0.25}, {{1, 2}, 0.25}, {{1, 3}, 0.25}, {{1, 4}, 0.25}}));
}

TEST_P(Strategies, AStreamOfLinksIsTheirSamplesWithTheirOwnTimes) {
  const Edges& edges = rich_edges();
  const Graph graph = load(connect(), edges);
  const LinkOptions links{Negatives::triplet, 2, false, Exclude::reverse};
  const std::span sources = std::span(edges.sources).first(50);
  SampleOptions options =
      here({.fanouts = {3, 2}, .seed_times = Ids(edges.times.begin(), edges.times.begin() + 50)});
  Stream stream = graph.stream_links(sources, std::span(edges.targets).first(50), options, links,
                                     {.batch_size = 1, .shuffle = true});
  for (const std::int64_t link : stream.order()) {
    const Batch batch = stream.next().value();
    options.seed = batch.seed;
    options.seed_times = Ids{edges.times[link]};
    EXPECT_EQ(contents(batch), contents(graph.sample_links({edges.sources[link]},
                                                           {edges.targets[link]}, options, links)));
    EXPECT_THAT(batch.links.targets, ElementsAre(1, 2, 3));
    for (const std::int64_t edge : batch.edge.to_vector()) {
      EXPECT_LE(edges.times[edge], edges.times[link]);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, Strategies,
                         testing::Values(kCpu, kGpu, kGpuPinned, kCpuCluster, kGpuCluster),
                         mode_name);

TEST(WeightsAndTimes, OutliveARestartAndArePartOfTheContent) {
  PrivateDaemon daemon(kCpu.config);
  Edges edges = weighted_star({1, 0, 2});
  edges.times = {3, 2, 1};
  load(daemon.connect(), edges);
  daemon.stop(SIGKILL);
  daemon.start(kCpu.config);
  const Graph graph = daemon.connect().graph("g");
  EXPECT_THAT(graph.sample({0}, {.fanouts = {-1}, .strategy = Strategy::weighted}).node.to_vector(),
              ElementsAre(0, 3, 1));
  EdgeList unordered = list_of(edges);
  unordered.time_attr = "";
  failure(ErrorCode::graph_exists, [&] { daemon.connect().load("g", unordered); });
}

TEST(WeightsAndTimes, ThatAreWrongOrMissingAreRefusedByName) {
  const Client client = shared_daemon(kCpu.config).connect();
  const auto refusal = [](const std::function<void()>& action) {
    return failure(ErrorCode::invalid_argument, action);
  };
  for (const double weight : std::array<double, 3>{-1, NAN, INFINITY}) {
    EXPECT_THAT(refusal([&] { load(client, weighted_star({1, weight})); }),
                HasSubstr("edge 1 has the weight"));
  }
  EXPECT_THAT(refusal([&] { client.load("g", {.weight_attr = "w"}); }),
              HasSubstr("no edge attribute 'w'"));

  Edges timed = star(1);
  timed.times = {1};
  const Graph plain = load(client, star(1));
  const Graph graph = load(client, timed);
  const auto of_sample = [&](const Graph& given, SampleOptions options) {
    options.fanouts = {1};
    return refusal([&] { given.sample({0}, options); });
  };
  EXPECT_THAT(of_sample(plain, {.strategy = Strategy::weighted}),
              HasSubstr("'weighted' needs weights"));
  EXPECT_THAT(of_sample(plain, {.strategy = Strategy::latest}), HasSubstr("'latest' needs times"));
  EXPECT_THAT(of_sample(plain, {.seed_times = Ids{1}}), HasSubstr("has no times"));
  EXPECT_THAT(
      of_sample(graph, {.strategy = Strategy::weighted, .replace = true, .seed_times = Ids{1}}),
      HasSubstr("cannot be combined with seed times"));
  EXPECT_THAT(of_sample(graph, {.strict = true}), HasSubstr("strict"));
  EXPECT_THAT(of_sample(graph, {.seed_times = Ids{1, 2}}), HasSubstr("2 times for 1 seed"));
  EXPECT_THAT(of_sample(graph, {.seed_times = std::vector{1.5}}),
              HasSubstr("1.5 is no exact int64"));
  EXPECT_THAT(of_sample(graph, {.strategy = Strategy::labor, .replace = true}),
              AllOf(HasSubstr("replace"), HasSubstr("labor")));
  EXPECT_THAT(refusal([&] { graph.sample_links({0}, {1}, {}, {Negatives::triplet, 0.5}); }),
              HasSubstr("whole number"));
  EXPECT_THAT(refusal([&] { graph.sample_links({0}, {}, {}); }),
              HasSubstr("1 sources but 0 targets"));
  EXPECT_THAT(
      refusal([&] {
        load(client, {1, {0}, {0}}).sample_links({0}, {0}, {}, {Negatives::binary, 1, true});
      }),
      HasSubstr("too dense"));
}

}  // namespace
}  // namespace hopd::test
