// Several node types and relations, on every device and placement.
#include <csignal>
#include <random>

#include "tests/end_to_end/fixture.h"
#include "tests/support/typed_reference.h"

namespace hopd::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// Item 0 is a hub. Nothing leads to a shop, one relation is empty, and some lack weights or times.
const TypedGraph& market() {
  static const TypedGraph graph = [] {
    TypedGraph made{{{"user", 700}, {"item", 300}, {"shop", 4}, {"tag", 40}}};
    const std::map<std::string, std::int64_t> counts(made.types.begin(), made.types.end());
    std::mt19937 random(3);
    const auto add = [&](Relation relation, int edges, bool weights, bool times) {
      Edges& own = relation.edges = {counts.at(relation.target_type)};
      for (int i = 0; i < edges; ++i) {
        const auto target = static_cast<std::int64_t>(i < 6000 ? random() % own.num_nodes : 0);
        own.add(static_cast<std::int64_t>(random() % counts.at(relation.source_type)), target);
        if (weights) own.weights.push_back(static_cast<double>(random() % 4));
        if (times) own.times.push_back(static_cast<std::int64_t>(random() % 100));
      }
      made.relations.push_back(std::move(relation));
    };
    add({"tag", "marks", "item"}, 500, false, false);
    add({"user", "buys", "item"}, 15'000, true, true);
    add({"item", "suits", "user"}, 4000, true, false);
    add({"user", "follows", "user"}, 2000, false, true);
    add({"user", "views", "item"}, 900, true, true);
    add({"shop", "sells", "item"}, 0, false, false);
    add({"item", "has", "tag"}, 200, false, true);
    return made;
  }();
  return graph;
}

// Each type's "x" holds its nodes' numbers times its own count.
Graph load_market(const Client& client, Partitioning partition = {Partitioner::hash}) {
  TypedEdgeList list{.weight_attr = "weight", .time_attr = "time"};
  std::map<std::string, Ids> features;
  for (const auto& [type, count] : market().types) {
    for (const std::int64_t node : first_ids(count)) features[type].push_back(node * count);
    list.node_types.push_back(
        {.type = type, .attrs = {{{"x", DType::int64, {count}}, features[type].data()}}});
  }
  for (const Relation& each : market().relations) {
    list.relations.push_back(
        {each.name(), each.edges.sources, each.edges.targets, list_of(each.edges).edge_attrs});
  }
  return client.load_typed("market", list, {.overwrite = true, .partition = std::move(partition)});
}

TypedSample typed_contents(const Batch& batch) {
  TypedSample sample;
  for (const auto& [type, nodes] : batch.node_types) sample[type] = contents(Batch{nodes, {}});
  for (const auto& [name, edges] : batch.relations) sample[name] = contents(Batch{{}, edges});
  return sample;
}

std::vector<TypedIds> lists_of(const TypedQuestion& question) {
  std::vector<TypedIds> lists;
  lists.reserve(question.seeds.size());
  for (const auto& [type, seeds] : question.seeds) lists.push_back({type, seeds});
  return lists;
}

Ids int64s_of(const Tensor& tensor) {
  const std::vector<std::byte> bytes = tensor.to_bytes();
  Ids values(bytes.size() / sizeof(std::int64_t));
  std::ranges::copy(bytes, reinterpret_cast<std::byte*>(values.data()));
  return values;
}

TypedQuestion random_question(Strategy strategy, Draw draw, int variant) {
  std::mt19937 random(variant);
  TypedQuestion question{{{"item", {0, 5, 5, 299}}, {"user", {699, 1, 2}}, {"shop", {3}}}};
  question.seeds.resize(1 + variant % 3);
  const std::size_t hops = 1 + variant % 4;
  for (const Relation& each : market().relations) {
    for (std::size_t hop = 0; hop < hops; ++hop) {
      const Ids choices = hops < 3 && hop == 0 ? Ids{-1, 70, 3} : Ids{0, 1, 2, 3};
      question.fanouts[each.name()].push_back(choices[random() % choices.size()]);
    }
  }
  const bool by_weight = strategy == Strategy::weighted;
  question.rules = {.draw = draw,
                    .expand_all = random() % 2 == 0,
                    .by_weight = by_weight,
                    .disjoint = variant % 5 >= 2};
  if (variant % 5 < 3 || (by_weight && draw == Draw::with_replacement)) return question;
  question.rules.strict = variant % 5 == 4;
  for (const auto& [type, seeds] : question.seeds) {
    for (const std::int64_t seed : seeds) question.rules.seed_times.push_back((seed + 40) % 100);
  }
  return question;
}

class Typed : public InEachMode {};

TEST_P(Typed, EachStrategySatisfiesTheReferenceWithTheCpusBytes) {
  const Graph graph = load_market(connect());
  const Graph on_cpu = load_market(shared_daemon("device = 'cpu'\nthreads = 1").connect());
  int variant = 0;
  for (const auto& [strategy, draw] : {std::pair{Strategy::first, Draw::first},
                                       {Strategy::latest, Draw::last},
                                       {Strategy::uniform, Draw::distinct},
                                       {Strategy::uniform, Draw::with_replacement},
                                       {Strategy::reservoir, Draw::distinct},
                                       {Strategy::labor, Draw::distinct},
                                       {Strategy::weighted, Draw::distinct},
                                       {Strategy::weighted, Draw::with_replacement}}) {
    for (int turn = 0; turn < 11; ++turn) {
      const TypedQuestion question = random_question(strategy, draw, ++variant);
      const Question& rules = question.rules;
      SampleOptions options{.strategy = strategy,
                            .replace = draw == Draw::with_replacement,
                            .frontier = rules.expand_all ? Frontier::all : Frontier::newest,
                            .edge_ids = true,
                            .seed = 7,
                            .disjoint = rules.disjoint,
                            .strict = rules.strict,
                            .relation_fanouts = question.fanouts};
      if (!rules.seed_times.empty()) options.seed_times = rules.seed_times;
      const TypedSample expected = typed_contents(on_cpu.sample_typed(lists_of(question), options));
      options.device = device();
      ASSERT_TRUE(typed_contents(graph.sample_typed(lists_of(question), options)) == expected)
          << variant;
      if (GetParam().name == kCpu.name) {
        ASSERT_TRUE(allows(market(), question, expected)) << variant;
      }
    }
  }
}

TEST_P(Typed, AStreamGathersEachTypesAndRelationsOwnRows) {
  const Graph graph = load_market(connect(), {Partitioner::range, {}, {0, 700, 1000}});
  const Ids users = first_ids(700);
  std::size_t seeds = 0;
  for (const Batch& batch : graph.stream_typed({{"user", users}, {"tag", {1, 2}}},
                                               {.fanouts = {3, 2},
                                                .edge_ids = true,
                                                .device = device(),
                                                .node_attrs = {"x"},
                                                .edge_attrs = {"time"}},
                                               {.batch_size = 50, .shuffle = true})) {
    for (const auto& [type, count] : market().types) {
      const SampledNodes& nodes = batch.node_types.at(type);
      Ids expected = nodes.node.to_vector();
      for (std::int64_t& each : expected) each *= count;
      ASSERT_EQ(int64s_of(nodes.node_attrs.at("x")), expected) << type;
      seeds += nodes.num_sampled_nodes[0];
    }
    for (const Relation& relation : market().relations) {
      const SampledEdges& edges = batch.relations.at(relation.name());
      ASSERT_EQ(edges.edge_attrs.empty(), relation.edges.times.empty());
      if (edges.edge_attrs.empty()) continue;
      Ids expected = edges.edge.to_vector();
      for (std::int64_t& each : expected) each = relation.edges.times[each];
      ASSERT_EQ(int64s_of(edges.edge_attrs.at("time")), expected) << relation.name();
    }
  }
  EXPECT_EQ(seeds, 702);
}

TEST_P(Typed, ASubgraphHasEveryEdgeAmongItsNodes) {
  const std::map<std::string, Ids> given{
      {"user", first_ids(90)}, {"item", {7, 0, 3, 250}}, {"shop", {}}, {"tag", {}}};
  const TypedSample found = typed_contents(load_market(connect()).subgraph_typed(
      {{"item", given.at("item")}, {"user", given.at("user")}},
      {.edge_ids = true, .device = device()}));
  for (const Relation& relation : market().relations) {
    const Reference columns(relation.edges);
    const Ids& sources = given.at(relation.source_type);
    Sample expected;
    for (std::int64_t at = 0; at < std::ssize(given.at(relation.target_type)); ++at) {
      for (const std::int64_t edge : columns.column(given.at(relation.target_type)[at])) {
        const auto source = std::ranges::find(sources, relation.edges.sources[edge]);
        if (source == sources.end()) continue;
        expected.row.push_back(source - sources.begin());
        expected.col.push_back(at);
        expected.edge.push_back(edge);
      }
    }
    expected.num_sampled_edges = {std::ssize(expected.edge)};
    EXPECT_EQ(found.at(relation.name()), expected) << relation.name();
  }
}

TEST_P(Typed, UndirectedAddsATwinWhoseEdgesLinksCanExclude) {
  const Graph graph = connect().load_typed(
      "g", {.relations = {{"u:buys:i", {0, 0, 1}, {0, 1, 1}}, {"u:knows:u", {0}, {1}}}},
      {.undirected = true, .overwrite = true, .partition = {Partitioner::hash}});
  EXPECT_EQ(graph.info().relation("i:rev_buys:u").num_edges, 3);
  EXPECT_EQ(graph.info().relation("knows").num_edges, 2);
  const auto around_first = [&](Exclude exclude) {
    return typed_contents(
        graph.sample_links({0}, {1}, {.fanouts = {-1}, .edge_ids = true, .device = device()},
                           {.exclude = exclude, .relation = "buys"}));
  };
  EXPECT_THAT(around_first(Exclude::none).at("u:buys:i").edge, ElementsAre(1, 2));
  EXPECT_THAT(around_first(Exclude::self).at("i:rev_buys:u").edge, ElementsAre(0, 1));
  const TypedSample without = around_first(Exclude::reverse);
  EXPECT_THAT(without.at("u:buys:i").edge, ElementsAre(2));
  EXPECT_THAT(without.at("i:rev_buys:u").edge, ElementsAre(0));
  EXPECT_THAT(without.at("u:knows:u").edge, ElementsAre(0));
  const Batch negatives = graph.sample_links(Ids(20, 0), Ids(20, 0), {},
                                             {Negatives::binary, 1, true, Exclude::none, "buys"});
  EXPECT_THAT(std::span(negatives.links.sources).last(20), testing::Each(1));
  EXPECT_THAT(std::span(negatives.links.targets).last(20), testing::Each(0));
}

TEST_P(Typed, WhatHasNothingSampledIsEmptyAndNotMissing) {
  const TypedSample sample = typed_contents(load_market(connect()).sample_typed(
      {{"shop", {1}}}, {.fanouts = {2, 2}, .edge_ids = true, .device = device()}));
  EXPECT_EQ(sample.size(), market().types.size() + market().relations.size());
  EXPECT_EQ(sample.at("shop"), (Sample{.node = {1}, .num_sampled_nodes = {1, 0, 0}}));
  EXPECT_EQ(sample.at("user"), (Sample{.num_sampled_nodes = {0, 0, 0}}));
  EXPECT_EQ(sample.at("shop:sells:item"), (Sample{.num_sampled_edges = {0, 0}}));
}

INSTANTIATE_TEST_SUITE_P(, Typed, testing::Values(kCpu, kGpu, kGpuPinned, kCpuCluster, kGpuCluster),
                         mode_name);

TEST(ATypedGraph, OutlivesARestart) {
  PrivateDaemon daemon(kCpu.config);
  const Graph graph = load_market(daemon.connect());
  const auto draw = [&] {
    return typed_contents(graph.sample_typed({{"user", {1, 2}}}, {.fanouts = {3, 3}, .seed = 1}));
  };
  const TypedSample before = draw();
  ASSERT_THAT(before.at("item").node, testing::Not(IsEmpty()));
  daemon.stop(SIGKILL);
  daemon.start(kCpu.config);
  EXPECT_EQ(draw(), before);
}

TEST(ATypedGraph, NamesWhatItLacks) {
  const Client client = shared_daemon(kCpu.config).connect();
  const Graph graph = load_market(client);
  const auto refusal = [](const std::function<void()>& action) {
    return failure(ErrorCode::invalid_argument, action);
  };
  EXPECT_THAT(refusal([&] { graph.sample({0}, {}); }), HasSubstr("several node types"));
  EXPECT_THAT(refusal([&] { graph.sample_typed({{"usr", {0}}}, {}); }),
              AllOf(HasSubstr("'usr'"), HasSubstr("'user'")));
  EXPECT_THAT(refusal([&] { graph.sample_typed({{"tag", {0}}, {"tag", {1}}}, {}); }),
              HasSubstr("two lists"));
  EXPECT_THAT(refusal([&] { graph.sample_typed({}, {.relation_fanouts = {{"rents", {1}}}}); }),
              AllOf(HasSubstr("'rents'"), HasSubstr("'user:buys:item'")));
  EXPECT_THAT(refusal([&] {
                graph.sample_typed({}, {.fanouts = {1, 1}, .relation_fanouts = {{"buys", {1}}}});
              }),
              HasSubstr("one for every hop"));
  EXPECT_THAT(refusal([&] {
                graph.sample_links({0}, {0}, {}, {.exclude = Exclude::reverse, .relation = "buys"});
              }),
              HasSubstr("rev_buys"));
  EXPECT_THAT(
      failure(ErrorCode::node_out_of_range, [&] { graph.sample_typed({{"shop", {4}}}, {}); }),
      HasSubstr("shop"));
  EXPECT_THAT(refusal([&] { client.load_typed("g", {.relations = {{"buys"}}}); }),
              HasSubstr("SRC:REL:DST"));
  EXPECT_THAT(refusal([&] { client.load_typed("g", {.relations = {{"a:b:c"}, {"a:b:c"}}}); }),
              HasSubstr("twice"));
}

}  // namespace
}  // namespace hopd::test
