#include <algorithm>
#include <map>
#include <set>

#include "tests/kernels/rig.h"
#include "tests/support/chi_square.h"

namespace hopd::test {
namespace {

using Counts = std::map<Ids, std::int64_t>;

constexpr std::int64_t kDraws = 60'000;

class Distribution : public OnEachBackend {
 protected:
  // The edges that the centre of a star draws, `jobs` times `repeats` times over. Each job has the
  // next seed, and lists the centre `repeats` times.
  std::vector<Ids> draws(std::int64_t degree, std::int64_t fanout, Strategy strategy, Draw draw,
                         std::int64_t jobs, std::int64_t repeats) {
    const kernels::GraphView* const graph = rig().place(Reference(star(degree)));
    const Question question{Ids(repeats, 0), {fanout}, draw};
    const auto capacity = static_cast<kernels::Position>(repeats * fanout);
    std::vector<Ids> targets;
    std::vector<kernels::Job> burst;
    for (std::int64_t seed = 0; seed < jobs; ++seed) {
      burst.push_back(job_for(graph, question, strategy, capacity, seed));
      if (burst.size() < kernels::kMaxBurstJobs && seed + 1 < jobs) continue;
      for (const Sample& sample : rig().run(burst)) {
        for (auto target = sample.edge.begin(); target < sample.edge.end(); target += fanout) {
          targets.emplace_back(target, target + fanout);
        }
      }
      burst.clear();
    }
    return targets;
  }

  static Counts count_subsets(std::vector<Ids> targets) {
    Counts counts;
    for (Ids& target : targets) {
      std::ranges::sort(target);
      ++counts[target];
    }
    return counts;
  }
};

TEST_P(Distribution, EverySubsetIsEquallyLikelyAcrossRepeatedSeedNodes) {
  struct Case {
    std::int64_t degree, fanout;
    std::size_t subsets;
  };
  for (const Strategy strategy : {Strategy::uniform, Strategy::reservoir}) {
    for (const Case c : {Case{4, 2, 6}, Case{9, 4, 126}, Case{40, 2, 780}, Case{33, 31, 528},
                         Case{70, 69, 70}, Case{100, 1, 100}}) {
      const auto targets = draws(c.degree, c.fanout, strategy, Draw::distinct, 4, kDraws / 8);
      EXPECT_TRUE(equally_likely(count_subsets(targets), c.subsets))
          << c.fanout << " of " << c.degree << " by strategy " << static_cast<int>(strategy);
    }
  }
}

TEST_P(Distribution, EverySubsetIsEquallyLikelyAcrossConsecutiveSeeds) {
  for (const Strategy strategy : {Strategy::uniform, Strategy::reservoir}) {
    EXPECT_TRUE(equally_likely(count_subsets(draws(7, 3, strategy, Draw::distinct, 6400, 1)), 35));
  }
}

TEST_P(Distribution, NeighbouringRowsDrawIndependently) {
  for (const Strategy strategy : {Strategy::uniform, Strategy::reservoir}) {
    const auto targets = draws(6, 1, strategy, Draw::distinct, 1, kDraws);
    Counts pairs;
    for (std::size_t i = 0; i < targets.size(); i += 2) ++pairs[{targets[i][0], targets[i + 1][0]}];
    EXPECT_TRUE(equally_likely(pairs, 36));
  }
}

TEST_P(Distribution, DrawsWithReplacementAreIndependent) {
  Counts sequences;
  for (const Ids& target :
       draws(4, 3, Strategy::uniform, Draw::with_replacement, 60, kDraws / 60)) {
    ++sequences[target];
  }
  EXPECT_TRUE(equally_likely(sequences, 64));
}

TEST_P(Distribution, AllPartsOfALongColumnAreEquallyLikely) {
  for (const Strategy strategy : {Strategy::uniform, Strategy::reservoir}) {
    Counts parts;
    for (const Ids& target : draws(20'000, 8, strategy, Draw::distinct, 1, 500)) {
      for (const std::int64_t edge : target) ++parts[{edge / 500}];
    }
    EXPECT_TRUE(equally_likely(parts, 40));
  }
}

// Past a fanout of 64, `uniform` takes the start of a shuffled column.
TEST_P(Distribution, AWideFanoutLeavesOutEverySubsetEquallyOften) {
  for (const std::int64_t degree : {67, 82}) {
    const Counts counts =
        count_subsets(draws(degree, degree - 2, Strategy::uniform, Draw::distinct, 8, kDraws / 8));
    EXPECT_TRUE(equally_likely(counts, degree * (degree - 1) / 2)) << degree;
  }
}

// A weak shuffle would give away its grid, in which edges that it picks together lie.
TEST_P(Distribution, AWideFanoutTiesNoPickToAnother) {
  constexpr std::int64_t kFanout = 128;
  constexpr std::int64_t kClasses = 16;
  for (const std::int64_t degree : {4096, 65'536, 1'000'000}) {
    Counts low_digits;
    Counts parts;
    for (const Ids& target : draws(degree, kFanout, Strategy::uniform, Draw::distinct, 1, 600)) {
      EXPECT_EQ(std::set(target.begin(), target.end()).size(), kFanout);
      for (std::size_t i = 0; i < target.size(); i += 2) {
        ++low_digits[{target[i] % kClasses, target[i + 1] % kClasses}];
        ++parts[{target[i] * kClasses / degree, target[i + 1] * kClasses / degree}];
      }
    }
    EXPECT_TRUE(equally_likely(low_digits, kClasses * kClasses)) << degree;
    EXPECT_TRUE(equally_likely(parts, kClasses * kClasses)) << degree;
  }
}

INSTANTIATE_TEST_SUITE_P(, Distribution, all_backends(), backend_name);

}  // namespace
}  // namespace hopd::test
