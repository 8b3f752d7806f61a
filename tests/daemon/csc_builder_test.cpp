// What a client could do between the two passes. end_to_end/load_test.cpp covers honest input.
#include "daemon/catalog/csc_builder.h"

#include <gmock/gmock.h>
#include <hopd/error.h>

#include <numeric>

namespace hopd::daemon {
namespace {

using Nodes = std::vector<std::uint32_t>;

class ThreeEdges : public testing::Test {
 protected:
  void count_and_begin(const Nodes& targets) {
    counter.count({}, targets);
    edge_ids.resize(counter.sizes().needs_edge_ids ? 3 : 0);
    std::inclusive_scan(counter.degrees().begin(), counter.degrees().end(), offsets.begin() + 1);
    columns = std::make_unique<ColumnFiller>(CscArrays{offsets, sources, edge_ids},
                                             counter.take_degrees());
  }

  void place(const Nodes& from, const Nodes& to) { columns->append(counter.check_again(from, to)); }

  EdgeCounter counter{3, 3, 3, false};
  std::unique_ptr<ColumnFiller> columns;
  std::vector<std::uint64_t> offsets = std::vector<std::uint64_t>(4);
  Nodes sources = Nodes(3);
  std::vector<std::uint64_t> edge_ids;
};

TEST_F(ThreeEdges, MayArriveInAnyPieces) {
  count_and_begin({2, 0, 2});
  place(Nodes{1}, Nodes{2});
  EXPECT_FALSE(columns->is_full());
  place(Nodes{2, 0}, Nodes{0, 2});
  EXPECT_TRUE(columns->is_full());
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
  EXPECT_THROW(place(Nodes{0, 0, 0}, Nodes{2, 2, 2}), Error);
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

}  // namespace
}  // namespace hopd::daemon
