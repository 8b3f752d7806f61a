#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <latch>
#include <numeric>
#include <stdexcept>

#include "kernels/cpu/node_numbering.h"
#include "kernels/cpu/thread_pool.h"
#include "kernels/rules/weights.h"
#include "tests/support/property.h"

namespace hopd::kernels {
namespace {

TEST(Random, GivesThePublishedOutputsOfSplitMix64) {
  EXPECT_EQ(random_bits(1234567, 0), 6457827717110365317U);
  EXPECT_EQ(random_bits(1234567, 1), 3203168211198807973U);
  EXPECT_EQ(random_bits(1234567, 2), 9817491932198370423U);
}

TEST(Random, BelowIsTheHighWordOfTheFullProduct) {
  test::check_property([](std::uint64_t key, std::uint64_t draw, std::uint32_t bound) {
    const auto product = static_cast<__uint128_t>(random_bits(key, draw)) * bound;
    RC_ASSERT(random_below(key, draw, bound) == static_cast<std::uint32_t>(product >> 64));
  });
}

TEST(Weights, ARoughScoreIsJustBelowTheScore) {
  for (std::uint64_t i = 0; i < 200'000; ++i) {
    const std::uint64_t bits = random_bits(1, i) >> (i % 64);
    const LogWeight weight = std::max(static_cast<LogWeight>(random_bits(2, i)) >> (i % 3), 1U);
    const std::uint64_t rough = rough_weighted_score(bits, weight);
    ASSERT_LE(rough, weighted_score(bits, weight)) << i;
    // For small chances, within a tenth of a doubling.
    if (bits >> 58 != 0) continue;
    ASSERT_LT(weighted_score(bits, weight) - rough, (kLogOne / 10) << 24) << i;
  }
}

TEST(NodeTable, FollowsTheJobAndNotTheGraph) {
  NodeNumbering numbering;
  numbering.reserve(1000, 4'000'000'000);
  EXPECT_LT(numbering.bytes(), 32'000);
  numbering.reserve(1'000'000, 50);
  EXPECT_EQ(numbering.bytes(), 200);
}

TEST(NodeTable, KeepsNothingOfEarlierJobs) {
  constexpr NodeId kNodes = 200;
  NodeNumbering numbering;
  for (std::uint64_t job = 0; job < 2000; ++job) {
    // A hashed table, a direct one, or so many positions that a used table cannot hold them.
    const std::array<std::size_t, 4> room = {30, 100, 100, kNone};
    std::vector<NodeId> drawn(30);
    for (std::size_t i = 0; i < drawn.size(); ++i) drawn[i] = random_below(job, i, kNodes);
    numbering.clear();
    numbering.reserve(room[random_below(job, 30, 4)], kNodes + random_below(job, 31, 8) / 7);

    std::vector<NodeId> nodes(drawn.begin(), drawn.begin() + 5);
    std::vector<NodeId> expected = nodes;
    for (const NodeId id : drawn) {
      if (std::ranges::count(expected, id) == 0) expected.push_back(id);
    }
    numbering.enter(nodes, 0);
    numbering.number(std::span(drawn).subspan(5), 0, nodes);
    ASSERT_EQ(nodes, expected) << job;

    std::vector<NodeId> all(kNodes);
    std::iota(all.begin(), all.end(), 0);
    numbering.look_up(all, 0);
    for (NodeId id = 0; id < kNodes; ++id) {
      const auto found = std::ranges::find(expected, id);
      ASSERT_EQ(all[id], found == expected.end() ? kNone : found - expected.begin()) << job;
    }
  }
}

TEST(ThreadPool, RunsEachTaskOnceAndSurvivesAnException) {
  ThreadPool pool(4);
  const auto fail = [](std::size_t) { throw std::runtime_error("no memory"); };
  EXPECT_THROW(pool.for_each(100, fail), std::runtime_error);
  for (std::size_t count = 0; count < 200; ++count) {
    std::atomic<std::size_t> sum = 0;
    pool.for_each(count, [&](std::size_t i) { sum += i + 1; });
    ASSERT_EQ(sum, count * (count + 1) / 2);
  }
}

TEST(ThreadPool, RunsTheLoopsOfItsTasksAndPassesOnTheirExceptions) {
  for (const std::size_t threads : {1, 2, 5}) {
    ThreadPool pool(threads);
    for (std::size_t outer = 1; outer < 40; ++outer) {
      std::vector<std::size_t> sums(outer);
      pool.for_each(outer, [&](std::size_t job) {
        std::vector<std::size_t> tiles(job);
        pool.for_each(job, [&](std::size_t tile) { tiles[tile] += tile + 1; });
        sums[job] = std::accumulate(tiles.begin(), tiles.end(), std::size_t{0});
      });
      for (std::size_t job = 0; job < outer; ++job) ASSERT_EQ(sums[job], job * (job + 1) / 2);
    }
    const auto fail = [](std::size_t) { throw std::runtime_error("no memory"); };
    EXPECT_THROW(pool.for_each(3, [&](std::size_t) { pool.for_each(9, fail); }),
                 std::runtime_error);
  }
}

TEST(ThreadPool, AThreadWithoutATaskHelpsAnothersLoop) {
  for (const std::size_t busy : {0, 1}) {
    ThreadPool pool(2);
    std::latch both_began(2);
    std::latch both_help(2);
    std::array<std::thread::id, 2> helped;
    pool.for_each(2, [&](std::size_t job) {
      both_began.arrive_and_wait();
      if (job != busy) return;
      pool.for_each(2, [&](std::size_t tile) {
        helped.at(tile) = std::this_thread::get_id();
        both_help.arrive_and_wait();
      });
    });
    EXPECT_NE(helped[0], helped[1]);
  }
}

TEST(IntegerLogarithms, AgreeWithTheMathLibrary) {
  const auto real = [](std::int64_t log) { return static_cast<double>(log) / kLogOne; };
  for (std::uint64_t i = 0; i < 100'000; ++i) {
    // Near 0, near 2^32 and between.
    const auto small = static_cast<std::uint32_t>(random_bits(1, i) >> (32 + i % 32)) | 1;
    const std::uint32_t value = i % 64 < 32 ? small : -small;
    const double exponential = -std::log1p(-std::ldexp(value, -32));
    ASSERT_NEAR(real(log2_of(value)), std::log2(value), 1e-7) << value;
    ASSERT_NEAR(real(log2_of_exponential(value)), std::log2(exponential), 3e-7) << value;
    ASSERT_LT(rough_log2_of(value) - 32 * kLogOne, log2_of_exponential(value)) << value;
  }
}

}  // namespace
}  // namespace hopd::kernels
