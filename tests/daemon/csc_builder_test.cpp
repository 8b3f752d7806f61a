// What a client could do between the two passes. end_to_end/load_test.cpp covers honest input.
#include "daemon/load/csc_builder.h"

#include <gmock/gmock.h>
#include <hopd/error.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <utility>

#include "daemon/load/block_filler.h"

namespace hopd::daemon {
namespace {

using Nodes = std::vector<std::uint32_t>;

class ThreeEdges : public testing::Test {
 protected:
  void count_and_begin(const Nodes& targets) {
    counter.count({}, targets);
    edge_ids.resize(counter.sizes().needs_edge_ids ? 3 : 0);
    std::inclusive_scan(counter.degrees().begin(), counter.degrees().end(), offsets.begin() + 1);
    columns = std::make_unique<BlockFiller>(CscArrays{offsets, sources, edge_ids},
                                            counter.take_degrees());
  }

  void place(const Nodes& from, const Nodes& to) { columns->append(counter.check_again(from, to)); }

  EdgeCounter counter{3, 3, 3, false};
  std::unique_ptr<BlockFiller> columns;
  std::vector<std::uint64_t> offsets = std::vector<std::uint64_t>(4);
  Nodes sources = Nodes(3);
  std::vector<std::uint64_t> edge_ids;
};

TEST_F(ThreeEdges, MayArriveInAnyPieces) {
  count_and_begin({2, 0, 2});
  place(Nodes{1}, Nodes{2});
  EXPECT_THROW(columns->finish(), Error);
  place(Nodes{2, 0}, Nodes{0, 2});
  columns->finish();
  EXPECT_THAT(offsets, testing::ElementsAre(0, 1, 1, 3));
  EXPECT_THAT(sources, testing::ElementsAre(2, 1, 0));
  EXPECT_THAT(edge_ids, testing::ElementsAre(1, 0, 2));
}

TEST_F(ThreeEdges, CannotBeCountedAsFourOrNameAFourthNode) {
  EXPECT_THROW(counter.count({}, Nodes{0, 0, 0, 0}), Error);
  EXPECT_THROW(counter.count({}, Nodes{3}), Error);
}

TEST_F(ThreeEdges, CannotOverfillAColumn) {
  count_and_begin({2, 0, 2});
  place(Nodes{0, 0, 0}, Nodes{2, 2, 2});
  EXPECT_THROW(columns->finish(), Error);
}

TEST_F(ThreeEdges, CannotLeaveTheOrderThatSparedThemIds) {
  count_and_begin({0, 1, 2});
  EXPECT_THROW(place(Nodes{0, 0, 0}, Nodes{1, 0, 2}), Error);
}

TEST_F(ThreeEdges, CannotComeFromOutsideTheGraphOrFromNowhere) {
  count_and_begin({0, 1, 2});
  EXPECT_THROW(place(Nodes{3}, Nodes{0}), Error);
  EXPECT_THROW(place({}, Nodes{0}), Error);
}

TEST(BlockFiller, SortsStablyAroundAHubTooLargeToStage) {
  constexpr std::uint32_t kNodes = 10'001;
  constexpr std::uint32_t kHub = 5'000;
  constexpr std::size_t kEdges = 1'200'000;
  std::mt19937 random(1);
  std::uniform_int_distribution<std::uint32_t> any_node(0, kNodes - 1);
  Nodes from;
  Nodes to;
  PieceValues values;
  for (std::size_t id = 0; id < kEdges; ++id) {
    from.push_back(any_node(random));
    to.push_back(id % 2 == 0 ? kHub : any_node(random));
    values.weights.push_back(static_cast<double>(random()));
    values.times.push_back(static_cast<std::int64_t>(random()));
  }
  EdgeCounter counter(kNodes, kNodes, kEdges, false);
  counter.count({}, to);
  std::vector<std::uint64_t> offsets(kNodes + 1);
  std::inclusive_scan(counter.degrees().begin(), counter.degrees().end(), offsets.begin() + 1);
  Nodes sources(kEdges);
  std::vector<std::uint64_t> ids(kEdges);
  std::vector<std::uint64_t> weights(kEdges);
  std::vector<std::int64_t> times(kEdges);

  BlockFiller columns({offsets, sources, ids, {}, weights, times}, {});
  EdgePiece piece = counter.check_again(from, to);
  piece.values = values;
  columns.append(piece);
  columns.finish();

  std::vector<std::uint64_t> queued(kEdges);
  std::iota(queued.begin(), queued.end(), 0);
  std::ranges::sort(queued, {}, [&](std::uint64_t id) { return std::pair(to[id], id); });
  ASSERT_TRUE(ids == queued);
  EXPECT_TRUE(std::ranges::equal(sources, queued, {}, {}, [&](auto id) { return from[id]; }));
  EXPECT_TRUE(std::ranges::equal(times, queued, {}, {}, [&](auto id) { return values.times[id]; }));
  EXPECT_TRUE(std::ranges::equal(weights, queued, {}, {}, [&](auto id) {
    return std::bit_cast<std::uint64_t>(values.weights[id]);
  }));
}

}  // namespace
}  // namespace hopd::daemon
