// One router plays every rank, so buffers need not move.
#include <gmock/gmock.h>

#include <bit>

#include "tests/kernels/rig.h"

namespace hopd::test {
namespace {

constexpr std::uint32_t kRanks = 3;

// Rank 0 also has a copy of every seventh node's column.
std::uint32_t owner_of(std::int64_t node) {
  return static_cast<std::uint32_t>(node * node / 5 % kRanks);
}

class Routing : public OnEachBackend {
 protected:
  void partition(const Reference& graph, bool edge_ids) {
    whole = rig().place(graph, edge_ids);
    for (std::uint32_t rank = 0; rank < kRanks; ++rank) {
      parts[rank] = part_of(graph, rank, edge_ids);
    }
  }

  // As Rig::run, asked at rank 0.
  std::vector<Sample> run(std::vector<kernels::Job> jobs) {
    for (kernels::Job& job : jobs) job.graph = rig().view_of(parts[0].graph, parts[0].part);
    return rig().run(jobs, *router, [&](std::size_t hop) { expand(jobs, hop); });
  }

  const kernels::GraphView* whole = nullptr;
  std::unique_ptr<kernels::Router> router;
  std::function<void(const kernels::PickWork&)> spoil_targets = [](auto&) {};
  std::function<void(const kernels::PickWork&)> spoil_edges = [](auto&) {};

  void SetUp() override {
    OnEachBackend::SetUp();
    if (!IsSkipped()) router = rig().make_router();
  }

 private:
  kernels::PickWork part_of(const Reference& graph, std::uint32_t rank, bool edge_ids) {
    std::vector<kernels::HeldWord> held(graph.edges().num_nodes / 32 + 1);
    std::vector<std::uint8_t> owners;
    std::vector<std::uint8_t> degrees;
    std::vector<kernels::Hub> hubs;
    std::vector<kernels::NodeId> sources;
    std::vector<kernels::EdgeOffset> offsets{0};
    std::vector<kernels::EdgeOffset> ids;
    std::vector<kernels::EdgeOffset> first_ids;
    for (kernels::NodeId node = 0; node < graph.edges().num_nodes; ++node) {
      const Ids& column = graph.column(node);
      owners.push_back(static_cast<std::uint8_t>(owner_of(node)));
      degrees.push_back(static_cast<std::uint8_t>(std::min<std::size_t>(column.size(), 255)));
      if (column.size() >= 255) hubs.push_back({node, static_cast<std::uint32_t>(column.size())});
      if (owners.back() != rank && (rank != 0 || node % 7 != 0)) continue;
      held[node / 32].bits |= 1U << node % 32;
      for (const std::int64_t id : column) {
        sources.push_back(static_cast<kernels::NodeId>(graph.edges().sources[id]));
        ids.push_back(id);
      }
      offsets.push_back(sources.size());
      first_ids.push_back(column.empty() ? 0 : column.front());
    }
    for (std::size_t i = 1; i < held.size(); ++i) {
      held[i].marked_before = held[i - 1].marked_before + std::popcount(held[i - 1].bits);
    }
    return {{rig().keep(offsets), rig().keep(sources), edge_ids ? rig().keep(ids) : nullptr,
             whole->num_nodes(), whole->relations[0].csc.max_degree},
            {rig().keep(held), rig().keep(owners), nullptr, rig().keep(degrees), rig().keep(hubs),
             rig().keep(first_ids), 1, static_cast<std::uint32_t>(hubs.size()), rank, kRanks,
             graph.edges().sources.size()}};
  }

  void expand(const std::vector<kernels::Job>& jobs, std::size_t hop) {
    router->route(hop);
    router->wait();
    std::vector<std::pair<const kernels::Job*, std::uint32_t>> steps;
    for (const kernels::Job& job : jobs) {
      for (const std::uint32_t step : job.steps_of(hop)) steps.emplace_back(&job, step);
    }
    std::vector<kernels::ExchangeBuffer> buffers(steps.size() * kRanks);
    std::vector<kernels::PickWork> work;
    for (std::size_t i = 0; i < buffers.size(); ++i) {
      const auto [job, step] = steps[i / kRanks];
      if (router->demands(i / kRanks)[i % kRanks].targets == 0) continue;
      kernels::PickWork& order = work.emplace_back(parts[i % kRanks]);
      order.rule = job->steps[step].rule;
      order.key = job->key_of(step);
      order.demand = router->demands(i / kRanks)[i % kRanks];
      // With one more source, as a guard.
      buffers[i] = order.buffer = {
          rig().keep(std::vector<kernels::RoutedTarget>(order.demand.targets)),
          rig().keep(std::vector<kernels::NodeId>(order.demand.edges + 1, kernels::kNone)),
          job->edge_ids ? rig().keep(std::vector<kernels::EdgeOffset>(order.demand.edges))
                        : nullptr};
    }
    router->pack(hop, buffers);
    router->plan_picks(work);
    router->wait();
    std::ranges::for_each(work, spoil_targets);
    router->pick();
    router->wait();
    for (const kernels::PickWork& order : work) {
      EXPECT_EQ(order.buffer.sources[order.demand.edges], kernels::kNone);
      spoil_edges(order);
    }
    router->stitch(hop);
  }

  std::array<kernels::PickWork, kRanks> parts{};
};

// Node 1 needs a block, and node 3 the whole GPU.
Edges with_hubs() {
  Edges edges = skewed_edges(3000, 60'000, 2);
  for (int i = 0; i < 10'000; ++i) edges.add(i % 3000, 1);
  for (int i = 0; i < 270'000; ++i) edges.add(i % 2999, 3);
  return edges;
}

TEST_P(Routing, AMixedBurstGivesWhatTheWholeGraphDoes) {
  const Reference graph(with_hubs());
  partition(graph, true);
  Ids seeds = first_ids(700);
  seeds.insert(seeds.end(), {2999, 5, 5});
  const std::vector<std::pair<Question, Strategy>> ways{
      {{seeds, {15, 10, 5}, Draw::distinct}, Strategy::uniform},
      {{seeds, {3, 3}, Draw::distinct, true}, Strategy::reservoir},
      {{seeds, {100, 0, 2}, Draw::distinct, true}, Strategy::uniform},
      {{seeds, {4, 2}, Draw::with_replacement}, Strategy::uniform},
      {{seeds, {-1}, Draw::first}, Strategy::first},
      {{{}, {2, 2}, Draw::first}, Strategy::first},
      {{seeds, {}, Draw::first}, Strategy::first}};
  std::vector<kernels::Job> jobs;
  jobs.reserve(ways.size() + 2);
  for (const auto& [question, strategy] : ways) {
    jobs.push_back(job_for(whole, question, strategy, 400'000));
  }
  jobs.push_back(job_for(whole, {first_ids(500), {-1}}, Strategy::first, 400'000));
  jobs.back().operations[0] = kernels::Induce{*jobs.back().find<kernels::Hop>()};
  jobs.push_back(jobs.front());
  jobs.back().edge_ids = false;

  const std::vector<Sample> samples = run(jobs);
  EXPECT_EQ(samples, rig().run(jobs));
  for (std::size_t i = 0; i < ways.size(); ++i) {
    EXPECT_TRUE(graph.allows(ways[i].first, samples[i]));
  }
  EXPECT_EQ(samples[ways.size()], graph.subgraph(first_ids(500)));
}

TEST_P(Routing, EdgesInColumnOrderKeepTheirIdsWithoutAnArray) {
  Edges edges{900};
  for (int i = 0; i < 9000; ++i) edges.add(i * 7 % 900, i / 10);
  const Reference graph(edges);
  partition(graph, false);
  const Question question{first_ids(50), {4, 4}, Draw::distinct};
  EXPECT_TRUE(graph.allows(question, run({job_for(whole, question, Strategy::uniform, 5000)})[0]));
}

TEST_P(Routing, AHopThatOverflowsAsksNothingAndReportsItsSize) {
  partition(Reference(with_hubs()), true);
  std::vector jobs{job_for(whole, {first_ids(600), {-1}}, Strategy::first, 1000),
                   job_for(whole, {first_ids(600), {2}}, Strategy::reservoir, 2000),
                   job_for(whole, {first_ids(600), {2}}, Strategy::first, 2000)};
  jobs[1].steps[0].capacity.scores = 1000;
  const std::vector<Sample> expected = rig().run(jobs);
  const std::vector<kernels::Outcome> sizes = rig().last_outcomes();
  EXPECT_EQ(run(jobs), expected);
  EXPECT_EQ(rig().last_outcomes()[0][2].edges_wanted, sizes[0][2].edges_wanted);
  EXPECT_EQ(rig().last_outcomes()[1][2].scores_wanted, sizes[1][2].scores_wanted);
  for (const std::size_t job : {0, 1}) {
    EXPECT_THAT(router->demands(job), testing::Each(testing::Field(&kernels::Demand::targets, 0)));
  }
}

TEST_P(Routing, AnIdOutsideTheGraphFailsItsJobAlone) {
  partition(Reference(with_hubs()), true);
  const std::vector jobs{job_for(whole, {first_ids(100), {3, 3}}, Strategy::first, 5000),
                         job_for(whole, {first_ids(100), {2, 2}}, Strategy::first, 5000)};
  const std::uint64_t num_edges = with_hubs().sources.size();
  for (const auto& bad :
       {std::pair(whole->num_nodes(), num_edges - 1), {kernels::kNone - 1, 0}, {0, num_edges}}) {
    spoil_edges = [&](const kernels::PickWork& order) {
      if (order.part.rank != 2 || order.rule.fanout != 3) return;
      std::tie(order.buffer.sources[1], order.buffer.edge_ids[1]) = bad;
    };
    EXPECT_EQ(run(jobs)[1], rig().run(jobs[1]));
    EXPECT_EQ(router->failed_rank(0), 2);
    EXPECT_EQ(router->failed_rank(1), std::nullopt);
  }
}

TEST_P(Routing, RowsThatAreNotThereOrTooLargeStayInsideTheirParcel) {
  partition(Reference(with_hubs()), true);
  ASSERT_EQ(owner_of(3), 1);
  const Ids seeds{100, 101, 102, 103, 104, 105, 106, 107, 108, 109};
  // Outside the graph, on another rank, and a hub.
  for (const kernels::NodeId bad : {whole->num_nodes(), kernels::kNone, 0U, 3U}) {
    spoil_targets = [&](const kernels::PickWork& order) {
      if (order.part.rank == 1) {
        std::fill_n(order.buffer.targets, order.demand.targets, kernels::RoutedTarget{bad});
      }
    };
    run({job_for(whole, {seeds, {-1}}, Strategy::first, 5000)});
    EXPECT_EQ(router->failed_rank(0), 1) << bad;
  }
}

INSTANTIATE_TEST_SUITE_P(, Routing, all_backends(), backend_name);

}  // namespace
}  // namespace hopd::test
