#include <gmock/gmock.h>

#include <array>

#include "kernels/rules/node_hash.h"
#include "tests/kernels/rig.h"
#include "tests/support/property.h"

#ifdef HOPD_WITH_CUDA
#include "kernels/cuda/common/runtime.h"
#endif

namespace hopd::test {
namespace {

using kernels::Job;

struct Way {
  Strategy strategy;
  Draw draw;
};

constexpr std::array kWays{
    Way{Strategy::first, Draw::first}, Way{Strategy::uniform, Draw::distinct},
    Way{Strategy::uniform, Draw::with_replacement}, Way{Strategy::reservoir, Draw::distinct}};

Job subgraph_job(const kernels::GraphView* graph, const Ids& nodes, kernels::Position capacity) {
  Job job = job_for(graph, {nodes, {-1}}, Strategy::first, capacity);
  job.operations[0] = kernels::Induce{*job.find<kernels::Hop>()};
  return job;
}

class Sampler : public OnEachBackend {
 protected:
  // Runs the questions as one burst. Each answer must satisfy the reference, and be the one that
  // a single thread gives for that question alone.
  void check_burst(const Reference& graph, const std::vector<std::pair<Question, Strategy>>& asked,
                   kernels::Position capacity) {
    Rig plain(Backend::one_thread);
    const kernels::GraphView* const placed = rig().place(graph);
    const kernels::GraphView* const plain_placed = plain.place(graph);
    std::vector<Job> jobs;
    jobs.reserve(asked.size());
    for (const auto& [question, strategy] : asked) {
      jobs.push_back(job_for(placed, question, strategy, capacity, jobs.size()));
    }
    const std::vector<Sample> samples = rig().run(jobs);
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      SCOPED_TRACE(testing::Message() << "job " << i << " with fanouts "
                                      << testing::PrintToString(asked[i].first.fanouts));
      EXPECT_TRUE(graph.allows(asked[i].first, samples[i]));
      jobs[i].graph = plain_placed;
      EXPECT_EQ(samples[i], plain.run(jobs[i]));
    }
  }
};

TEST_P(Sampler, RepeatedSeedsAreEachExpanded) {
  const Job job =
      job_for(rig().place(Reference(small_tree())), {{0, 0, 1}, {-1}}, Strategy::first, 8);
  EXPECT_EQ(rig().run(job), (Sample{.node = {0, 0, 1, 2, 3},
                                    .row = {2, 3, 2, 3, 4},
                                    .col = {0, 0, 1, 1, 2},
                                    .edge = {0, 1, 0, 1, 2},
                                    .num_sampled_nodes = {3, 2},
                                    .num_sampled_edges = {5}}));
}

TEST_P(Sampler, FrontierAllExpandsEarlierNodesAgain) {
  const Question question{.seeds = {0}, .fanouts = {1, 2}, .expand_all = true};
  const Job job = job_for(rig().place(Reference(small_tree())), question, Strategy::first, 8);
  EXPECT_EQ(rig().run(job), (Sample{.node = {0, 1, 2, 3},
                                    .row = {1, 1, 2, 3},
                                    .col = {0, 0, 0, 1},
                                    .edge = {0, 0, 1, 2},
                                    .num_sampled_nodes = {1, 1, 2},
                                    .num_sampled_edges = {1, 3}}));
}

TEST_P(Sampler, EmptyRequestsGiveEmptySamples) {
  check_burst(Reference(small_tree()),
              {{{{}, {2, 2}}, Strategy::first},
               {{{0, 1}, {}}, Strategy::first},
               {{{0, 1}, {0, 2}}, Strategy::first},
               {{{4, 2}, {2, 2}, Draw::with_replacement}, Strategy::uniform}},
              8);
  check_burst(Reference(Edges{}), {{{{}, {2}}, Strategy::first}}, 0);
}

TEST_P(Sampler, RandomBurstsSatisfyTheReference) {
  check_property([&] {
    const std::int64_t nodes = *between<std::int64_t>(1, 400);
    const Reference graph(
        skewed_edges(nodes, *between<std::int64_t>(0, 3000), *rc::gen::arbitrary<std::uint64_t>()));
    std::vector<std::pair<Question, Strategy>> asked(*between<std::size_t>(1, 5));
    for (auto& [question, strategy] : asked) {
      const Way way = *rc::gen::elementOf(kWays);
      const auto fanout = rc::gen::element<std::int64_t>(-1, 0, 1, 2, 5, 15, 32, 33, 64, 65);
      strategy = way.strategy;
      question = {.seeds = *rc::gen::container<Ids>(between<std::int64_t>(0, nodes)),
                  .fanouts = *rc::gen::container<Ids>(*between<std::size_t>(0, 4), fanout),
                  .draw = way.draw,
                  .expand_all = *rc::gen::arbitrary<bool>()};
    }
    check_burst(graph, asked, 60'000);
    RC_ASSERT(!HasFailure());
  });
}

// On a CPU, 3M nodes make the hashed node table the smaller one, and 20,000 the direct one.
TEST_P(Sampler, LargeFrontiersSatisfyTheReferenceWithEitherTable) {
  for (const std::int64_t num_nodes : {20'000, 3'000'000}) {
    Edges edges = skewed_edges(20'000, 400'000, 1);
    edges.num_nodes = num_nodes;
    std::vector<std::pair<Question, Strategy>> asked;
    asked.reserve(kWays.size());
    for (const Way way : kWays) {
      asked.push_back(
          {{first_ids(3000), {15, 10, 5}, way.draw, asked.size() % 2 == 1}, way.strategy});
    }
    check_burst(Reference(edges), asked, 200'000);
  }
}

// A GPU gives them all to one block, whose table holds a fifth of them.
TEST_P(Sampler, NodesThatHashAlikeAreStillToldApart) {
  Edges edges{.num_nodes = 2'000'000};
  Ids alike;
  for (kernels::NodeId node = 0; node < edges.num_nodes; ++node) {
    if (kernels::home_slot(node, 80) == 0) alike.push_back(node);
  }
  for (std::size_t i = 0; i < 2 * alike.size(); ++i) {
    edges.add(alike[i * i % alike.size()], alike[i % 7]);
    edges.add(alike[i / 2], alike[i % 7]);
  }
  const Reference graph(edges);
  const Ids seeds(alike.begin(), alike.begin() + 4);
  check_burst(graph, {{{seeds, {-1, -1}}, Strategy::first}}, 60'000);
  alike.resize(alike.size() / 2);
  EXPECT_EQ(rig().run(subgraph_job(rig().place(graph), alike, 110'000)), graph.subgraph(alike));
}

// More than a GPU's block looks through at once.
TEST_P(Sampler, MillionsOfPicksOfAFewNodesSatisfyTheReference) {
  check_burst(Reference(star(5)),
              {{{Ids(3, 0), {800'000}, Draw::with_replacement}, Strategy::uniform}}, 2'400'000);
}

TEST_P(Sampler, EdgeIdsKeepAllTheirBits) {
  const Ids ids{(std::int64_t{5} << 32) + 1, 2};
  kernels::GraphView graph = *rig().place(Reference(star(2)));
  graph.relations[0].csc.edge_ids =
      rig().keep(std::vector<kernels::EdgeOffset>(ids.begin(), ids.end()));
  graph.relations[0].part.edge_id_end = ids[0] + 1;
  EXPECT_EQ(rig().run(job_for(&graph, {{0}, {-1}}, Strategy::first, 2)).edge, ids);
}

// The degrees lie on each side of where a GPU moves a row to a block, and to the whole grid.
TEST_P(Sampler, HubsSatisfyTheReference) {
  Edges edges{.num_nodes = 300'000};
  const Ids degrees{8192, 8193, 3, 262'144, 0, 262'145, 40, 300'000};
  for (std::int64_t hub = 0; hub < std::ssize(degrees); ++hub) {
    for (std::int64_t i = 0; i < degrees[hub]; ++i) edges.add((i * 7 + hub) % edges.num_nodes, hub);
  }
  const Reference graph(edges);
  const Ids seeds{0, 1, 2, 3, 4, 5, 6, 7, 5};
  for (const std::int64_t fanout : {1, 32, 100, 9000, 262'144, -1}) {
    std::vector<std::pair<Question, Strategy>> asked;
    asked.reserve(kWays.size());
    for (const Way way : kWays) asked.push_back({{seeds, {fanout}, way.draw}, way.strategy});
    check_burst(graph, asked, fanout == -1 || fanout > 9000 ? 2'200'000 : 80'000);
  }
}

TEST_P(Sampler, AFullBurstGivesEachJobItsOwnSample) {
  std::vector<std::pair<Question, Strategy>> asked;
  for (std::int64_t i = 0; i < std::int64_t{kernels::kMaxBurstJobs}; ++i) {
    const Way way = kWays.at(i % kWays.size());
    asked.push_back({{first_ids(5 * i), Ids(i % 5, 1 + i % 7), way.draw}, way.strategy});
  }
  check_burst(Reference(skewed_edges(2000, 30'000, 2)), asked, 15'000);
}

TEST_P(Sampler, EdgesInColumnOrderNeedNoIdArray) {
  const Reference graph(star(50));
  const Question question{{0, 0}, {7}, Draw::distinct};
  EXPECT_TRUE(graph.allows(
      question, rig().run(job_for(rig().place(graph, false), question, Strategy::uniform, 14))));
}

TEST_P(Sampler, AskingForEdgeIdsChangesNothingElse) {
  Job job = job_for(rig().place(Reference(skewed_edges(500, 9000, 3))),
                    {first_ids(40), {6, 4}, Draw::distinct}, Strategy::uniform, 1000);
  Sample with_ids = rig().run(job);
  ASSERT_FALSE(with_ids.edge.empty());
  with_ids.edge.clear();
  job.edge_ids = false;
  EXPECT_EQ(rig().run(job), with_ids);
}

TEST_P(Sampler, AnOverflowReportsItsNeedAndSparesTheRestOfTheBurst) {
  const Reference graph(star(20'000));
  const kernels::GraphView* const placed = rig().place(graph);
  const Question whole{{0, 0, 0}, {-1, -1}};
  const std::vector<Job> jobs{job_for(placed, whole, Strategy::first, 59'999),
                              job_for(placed, whole, Strategy::first, 60'000)};
  const std::vector<Sample> samples = rig().run(jobs);
  EXPECT_THAT(kernels::overflowed_hop(jobs[0], rig().last_outcomes()[0]), testing::Optional(0));
  EXPECT_EQ(rig().last_outcomes()[0][2].edges_wanted, 60'000);
  EXPECT_TRUE(graph.allows(whole, samples[1]));
}

TEST_P(Sampler, ScoringPastItsCapacityIsAnOverflowToo) {
  const Reference graph(star(500));
  const Question question{Ids(1000, 0), {2}, Draw::distinct};
  std::vector jobs(2, job_for(rig().place(graph), question, Strategy::reservoir, 2000));
  jobs[0].steps[0].capacity.scores = 499'999;
  jobs[1].steps[0].capacity.scores = 500'000;
  const std::vector<Sample> samples = rig().run(jobs);
  EXPECT_THAT(kernels::overflowed_hop(jobs[0], rig().last_outcomes()[0]), testing::Optional(0));
  EXPECT_EQ(rig().last_outcomes()[0][2].scores_wanted, 500'000);
  EXPECT_EQ(rig().last_outcomes()[0][2].edges_wanted, 2000);
  EXPECT_TRUE(graph.allows(question, samples[1]));
}

TEST_P(Sampler, AnOverflowPast32BitsIsStillAnOverflow) {
  const Question question{Ids(4, 0), {std::int64_t{1} << 30}, Draw::with_replacement};
  rig().run(job_for(rig().place(Reference(star(3))), question, Strategy::uniform, 100));
  EXPECT_GT(rig().last_outcomes()[0][2].edges_wanted, kernels::kMaxJobSize);
}

TEST_P(Sampler, RandomSubgraphsEqualTheReference) {
  check_property([&] {
    Edges edges = skewed_edges(300, *between<std::int64_t>(0, 60'000), *between(0, 1000));
    edges.num_nodes = *rc::gen::element(300, 5000);
    const Reference graph(edges);
    const Ids nodes = *rc::gen::unique<Ids>(between<std::int64_t>(0, 300));
    EXPECT_EQ(rig().run(subgraph_job(rig().place(graph), nodes, 60'000)), graph.subgraph(nodes));
    RC_ASSERT(!HasFailure());
  });
}

INSTANTIATE_TEST_SUITE_P(, Sampler, all_backends(), backend_name);

#ifdef HOPD_WITH_CUDA
TEST(CudaErrors, ALackOfMemoryIsABadAllocThatSaysSo) {
  EXPECT_THAT([] { kernels::check_cuda(cudaErrorMemoryAllocation, "selecting a GPU"); },
              testing::ThrowsMessage<std::bad_alloc>("CUDA is out of memory"));
}
#endif

}  // namespace
}  // namespace hopd::test
