#include <set>

#include "tests/end_to_end/fixture.h"

namespace hopd::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Streams : public InEachMode {
 protected:
  static SampleOptions options(std::uint64_t seed = 7) {
    return {.fanouts = {5, 3}, .edge_ids = true, .seed = seed, .device = device()};
  }

  // The seed nodes of each batch.
  static std::vector<Ids> seeds(const Graph& graph, std::int64_t count,
                                const StreamOptions& stream) {
    std::vector<Ids> batches;
    for (const Sample& sample : contents(graph.stream(first_ids(count), {.seed = 7}, stream))) {
      batches.push_back(sample.node);
    }
    return batches;
  }

  static Graph some_graph() { return load(connect(), skewed_edges(2000, 40'000, 8)); }
};

TEST_P(Streams, ABatchWithoutEdgesKeepsItsPlace) {
  Stream stream = load(connect(), small_tree())
                      .stream({0, 4, 1}, {.fanouts = {2}, .device = device()}, {.batch_size = 1});
  EXPECT_EQ(stream.size(), 3);
  std::vector<std::size_t> edges;
  for (const Batch& batch : stream) edges.push_back(batch.row.size());
  EXPECT_THAT(edges, ElementsAre(2, 0, 1));
  EXPECT_FALSE(stream.next());
}

TEST_P(Streams, EachBatchIsTheSampleOfItsOwnSeed) {
  const Graph graph = some_graph();
  std::set<std::uint64_t> seen;
  for (const StreamOptions& stream : {StreamOptions{.batch_size = 16},
                                      {.batch_size = 16, .epoch = 1},
                                      {.batch_size = 16, .rank = 1, .world_size = 2}}) {
    for (const Batch& batch : graph.stream(first_ids(600), options(), stream)) {
      const Sample sample = contents(batch);
      const std::span given(sample.node.data(), sample.num_sampled_nodes[0]);
      EXPECT_EQ(sample, contents(graph.sample(given, options(batch.seed))));
      EXPECT_TRUE(seen.insert(batch.seed).second);
    }
  }
}

TEST_P(Streams, ReadAheadChangesNoBatch) {
  const Graph graph = some_graph();
  const auto epoch = [&](std::optional<std::size_t> ahead, std::size_t bytes) {
    return contents(graph.stream(
        first_ids(2000), options(),
        {.batch_size = 7, .shuffle = true, .read_ahead = ahead, .read_ahead_bytes = bytes}));
  };
  const std::vector<Sample> expected = epoch(0, 0);
  ASSERT_EQ(expected.size(), 286);
  EXPECT_EQ(epoch(std::nullopt, 1 << 30), expected);
  EXPECT_EQ(epoch(SIZE_MAX, SIZE_MAX), expected);
  EXPECT_EQ(epoch(100, 20'000), expected);
}

TEST_P(Streams, AShuffleVisitsEverySeedOnceAndChangesWithTheEpoch) {
  const Graph graph = some_graph();
  const Ids first = seeds(graph, 500, {.batch_size = 500, .shuffle = true}).at(0);
  EXPECT_THAT(first, testing::WhenSorted(first_ids(500)));
  EXPECT_NE(first, first_ids(500));
  EXPECT_NE(first, seeds(graph, 500, {.batch_size = 500, .shuffle = true, .epoch = 1}).at(0));

  Ids shares;
  for (std::size_t rank = 0; rank < 4; ++rank) {
    const Ids share = seeds(graph, 500, {.shuffle = true, .rank = rank, .world_size = 4}).at(0);
    shares.insert(shares.end(), share.begin(), share.end());
  }
  EXPECT_THAT(shares, testing::WhenSorted(first_ids(500)));
}

TEST_P(Streams, TheLastBatchAndUnevenSharesFollowDropLast) {
  const Graph graph = some_graph();
  EXPECT_THAT(seeds(graph, 5, {.batch_size = 2}), ElementsAre(Ids{0, 1}, Ids{2, 3}, Ids{4}));
  EXPECT_THAT(seeds(graph, 5, {.batch_size = 2, .drop_last = true}),
              ElementsAre(Ids{0, 1}, Ids{2, 3}));
  EXPECT_THAT(seeds(graph, 5, {.batch_size = 2, .rank = 1, .world_size = 2}),
              ElementsAre(Ids{1, 3}, Ids{0}));
  EXPECT_THAT(seeds(graph, 5, {.batch_size = 1, .drop_last = true, .world_size = 2}),
              ElementsAre(Ids{0}, Ids{2}));
  EXPECT_THAT(seeds(graph, 0, {.world_size = 2}), ElementsAre());
}

TEST_P(Streams, SharesThatNeedNotBeEvenVisitEachSeedOnce) {
  const Graph graph = some_graph();
  const auto share = [&](std::size_t rank, std::int64_t count) {
    return seeds(graph, count, {.batch_size = 2, .rank = rank, .world_size = 3, .even = false});
  };
  EXPECT_THAT(share(0, 7), ElementsAre(Ids{0, 3}, Ids{6}));
  EXPECT_THAT(share(1, 7), ElementsAre(Ids{1, 4}));
  EXPECT_THAT(share(2, 7), ElementsAre(Ids{2, 5}));
  EXPECT_THAT(share(2, 2), ElementsAre());
}

TEST_P(Streams, ResumeAtAnyBatchFromTheSeedThatTheyChose) {
  const Graph graph = some_graph();
  const Ids given{9, 8, 7, 6, 5, 4, 3};
  Stream whole = graph.stream(given, {.fanouts = {5, 3}, .edge_ids = true},
                              {.batch_size = 2, .shuffle = true});
  const SampleOptions same = options(whole.seed());
  const Ids order(whole.order().begin(), whole.order().end());
  const std::vector<Sample> expected = contents(std::move(whole));
  for (std::size_t i = 0; i < given.size(); ++i) {
    EXPECT_EQ(expected[i / 2].node[i % 2], given[order[i]]);
  }
  for (const std::size_t first : {1, 4, 9}) {
    Stream rest =
        graph.stream(given, same, {.batch_size = 2, .shuffle = true, .first_batch = first});
    const auto position = static_cast<std::ptrdiff_t>(rest.position());
    EXPECT_EQ(position, std::min(first, expected.size()));
    EXPECT_EQ(contents(std::move(rest)), std::vector(expected.begin() + position, expected.end()));
  }
}

TEST_P(Streams, BadOptionsAndSeedsFailBeforeTheFirstBatch) {
  const Graph graph = some_graph();
  const auto refusal = [&](const StreamOptions& stream) {
    return failure(ErrorCode::invalid_argument, [&] { graph.stream({0}, {}, stream); });
  };
  EXPECT_THAT(refusal({.batch_size = 0}), HasSubstr("batch_size"));
  EXPECT_THAT(refusal({.rank = 2, .world_size = 2}), HasSubstr("world_size"));
  EXPECT_THAT(refusal({.shuffle = true, .world_size = 2}), HasSubstr("seed"));
  EXPECT_THAT(failure(ErrorCode::node_out_of_range, [&] { graph.stream(first_ids(2001), {}); }),
              HasSubstr("seeds[2000] is 2000"));
}

TEST_P(Streams, MayBeInterleavedLeftAndResumed) {
  const Graph graph = some_graph();
  const auto epoch = [&](std::uint64_t seed) {
    return graph.stream(first_ids(1000), options(seed), {.batch_size = 10});
  };
  const std::vector<Sample> expected = contents(epoch(1));
  Stream stream = epoch(1);
  for (std::size_t i = 0; i < 50; ++i) {
    Stream left = epoch(2);
    left.next();
    left.next();
    ASSERT_EQ(contents(stream.next().value()), expected[i]);
  }
  EXPECT_EQ(contents(std::move(stream)), std::vector(expected.begin() + 50, expected.end()));
}

INSTANTIATE_TEST_SUITE_P(, Streams, testing::Values(kCpu, kGpu), mode_name);

}  // namespace
}  // namespace hopd::test
