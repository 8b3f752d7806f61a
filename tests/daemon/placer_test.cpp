// Host memory stands in for a GPU's, so that these run anywhere.
#include <gtest/gtest.h>

#include <cstring>
#include <numeric>
#include <random>

#include "daemon/placement/rebalancer.h"
#include "tests/daemon/small_graph.h"

namespace hopd::daemon {
namespace {

class SmallCard final : public Device {
 public:
  explicit SmallCard(std::uint64_t bytes) : Device({.name = "card"}, bytes, 0) {}

  PlacedArray reach(HostArray& array) override {
    return {.address = array.bytes.data(), .pinned_bytes = array.bytes.size()};
  }

  PlacedArray copy_in(std::uint64_t bytes, const NextPiece& next) override {
    std::optional<shm::Reservation> room = graph_budget().reserve(bytes);
    if (!room) return {};
    const auto copy = std::make_shared<std::pair<shm::Reservation, std::vector<std::byte>>>();
    copy->first = std::move(*room);
    while (copy->second.size() < bytes) std::ranges::copy(next(), std::back_inserter(copy->second));
    return {.address = copy->second.data(), .gpu_bytes = bytes, .owner = copy};
  }

  void drain(const PlacedArray& counters, std::span<kernels::ReadCount> to) override {
    std::memcpy(to.data(), counters.address, to.size_bytes());
    std::memset(counters.address, 0, to.size_bytes());
  }

  std::unique_ptr<kernels::Sampler> make_sampler() override { return nullptr; }
  std::unique_ptr<kernels::Router> make_router() override { return nullptr; }
  shm::ChunkMemory make_chunk(Memory /*memory*/, std::uint64_t /*bytes*/) override { return {}; }
};

class Placing : public testing::Test {
 protected:
  static constexpr std::uint64_t kTopology = 2 * 32 + 12 + 4;
  static constexpr std::uint64_t kRow = 400;

  void use_card(std::uint64_t bytes) { hardware_.devices[0] = std::make_unique<SmallCard>(bytes); }
  std::uint64_t card_used() { return hardware_.devices[0]->graph_budget().used(); }

  BasePtr place(float shift, const BasePtr& earlier = nullptr) {
    GraphArrays arrays = small_graph(hardware_.host_graphs, shift, kRow / sizeof(float));
    if (earlier) arrays.share_with(earlier->arrays());
    return std::make_shared<BaseGraph>("g", std::move(arrays), placer_);
  }

  static float feature(const BaseGraph& graph, std::uint64_t paper) {
    return *reinterpret_cast<const float*>(graph.placement(0)->attributes.back().row(paper));
  }

  Hardware hardware_{{.device = {.automatic = false}, .threads = 1}};
  Placer placer_{hardware_};
};

TEST_F(Placing, VersionsShareTheArraysThatTheyHaveInCommon) {
  use_card(1 << 20);
  BasePtr first = place(0);
  const BasePtr second = place(10, first);
  EXPECT_EQ(card_used(), kTopology + 6 * kRow);
  EXPECT_EQ(hardware_.host_graphs.used(), 6 * kPageBytes);
  EXPECT_EQ(feature(*first, 1), 1);
  first.reset();
  EXPECT_EQ(card_used(), kTopology + 3 * kRow);
  EXPECT_EQ(feature(*second, 1), 11);
  EXPECT_EQ(second->placement(0)->view.relations[1].csc.sources[0], 2);
}

TEST_F(Placing, TheTopologyGoesFirstAndTheRestTakesTheMostReadRows) {
  use_card(kTopology + kRow + kRow / 2);
  const BasePtr graph = place(0);
  const Placement& placed = *graph->placement(0);
  EXPECT_EQ(placed.pinned_bytes, 3 * kRow);
  EXPECT_EQ(placed.gpu_bytes, card_used());
  EXPECT_EQ(placed.attributes.back().row(2), placed.attributes.back().hot.rows);
  for (int paper = 0; paper < 3; ++paper) EXPECT_EQ(feature(*graph, paper), paper);
}

class Moving : public Placing {
 protected:
  using Clock = Rebalancer::Clock;
  static constexpr std::uint64_t kRows = 10'000;
  static constexpr std::uint64_t kOffsets = 8 * (kRows + 1);
  static constexpr std::uint64_t kWhole = kOffsets + kRows * kRow;

  // It has no edges, and a node's features equal its number.
  BasePtr add_graph() {
    GraphManifest manifest{.node_types = {{"", kRows}}, .relations = {{}}};
    add_topology_arrays(manifest, {{}});
    manifest.arrays.push_back({"x", Domain::node, 0, "float32", {kRows, 100}, kRows * kRow});
    GraphArrays arrays(manifest, hardware_.host_graphs);
    const std::span x = arrays.array<float>("x", Domain::node);
    for (std::size_t row = 0; row < kRows; ++row)
      std::ranges::fill(x.subspan(row * 100, 100), static_cast<float>(row));
    arrays.seal();
    BasePtr graph = std::make_shared<BaseGraph>("g", std::move(arrays), placer_);
    rebalancer_.watch(graph);
    return graph;
  }

  // Reads rows as a GPU would, and returns the share that were in its memory.
  template <class Draw>
  double read(const BaseGraph& graph, int count, Draw draw) {
    const PlacementPtr placed = graph.placement(0);
    const kernels::AttributeView& x = placed->attributes.back();
    graph.note_sample(0, now_);
    double hits = 0;
    for (int i = 0; i < count; ++i) {
      const std::uint64_t id = draw();
      EXPECT_EQ(*reinterpret_cast<const float*>(x.row(id)), id);
      hits += x.source == nullptr || x.hot.find(id, kRow) != nullptr ? 1 : 0;
      if (x.source != nullptr && x.source->reads_by_row != nullptr) ++x.source->reads_by_row[id];
    }
    if (x.source != nullptr) x.source->counts->reads += count;
    return hits / count;
  }

  double read_evenly(const BaseGraph& graph) {
    return read(graph, 20'000, [&] { return random_() % kRows; });
  }

  bool take_turn(int seconds_later = 0) {
    return rebalancer_.take_turn(now_ += std::chrono::seconds(seconds_later));
  }

  std::mt19937 random_{1};

 private:
  Rebalancer rebalancer_{placer_};
  Clock::time_point now_ = Clock::now();
};

TEST_F(Moving, HotRowsComeWithinTwoPointsOfTheBestAndThenStay) {
  use_card(kOffsets + kRows * kRow / 10);
  const BasePtr graph = add_graph();
  for (const std::uint64_t hottest : {2500, 7000}) {
    std::vector<double> chances(kRows);
    for (std::uint64_t i = 0; i < kRows; ++i)
      chances[(hottest + i) % kRows] = 1 / static_cast<double>(i + 100);
    std::discrete_distribution<std::uint64_t> row(chances.begin(), chances.end());
    const auto draw = [&] { return row(random_); };
    EXPECT_LT(read(*graph, 50'000, draw), 0.1);
    for (int turn = 0; turn < 8; ++turn) {
      take_turn();
      read(*graph, 50'000, draw);
    }
    const std::uint32_t cached = graph->placement(0)->attributes.back().hot.count;
    std::ranges::sort(chances, std::greater());
    const double best = std::accumulate(chances.begin(), chances.begin() + cached, 0.0) /
                        std::accumulate(chances.begin(), chances.end(), 0.0);
    EXPECT_GT(read(*graph, 50'000, draw), best - 0.02);
    const std::weak_ptr before = graph->placement(0);
    take_turn();
    EXPECT_FALSE(before.expired());
  }
}

TEST_F(Moving, GraphsThatAreSampledShareTheRoomOfThoseThatAreNot) {
  use_card(kWhole + kWhole / 5);
  const BasePtr first = add_graph();
  const BasePtr second = add_graph();
  EXPECT_LT(read_evenly(*second), 0.2);
  take_turn();
  EXPECT_EQ(read_evenly(*second), 1);
  EXPECT_LT(read_evenly(*first), 0.2);
  take_turn();
  EXPECT_NEAR(read_evenly(*first), 0.58, 0.03);
  EXPECT_NEAR(read_evenly(*second), 0.58, 0.03);

  take_turn(6);
  read_evenly(*first);
  take_turn(6);
  EXPECT_EQ(read_evenly(*first), 1);
  EXPECT_EQ(card_used(), first->placement(0)->gpu_bytes + second->placement(0)->gpu_bytes);
}

TEST_F(Moving, TheRoomOfADroppedGraphIsTakenUpAndTheTurnsEnd) {
  use_card(kWhole);
  BasePtr first = add_graph();
  const BasePtr second = add_graph();
  EXPECT_TRUE(take_turn());
  EXPECT_EQ(second->placement(0)->gpu_bytes, 0);
  first.reset();
  EXPECT_FALSE(take_turn());
  EXPECT_EQ(second->placement(0)->gpu_bytes, kWhole);
}

TEST_F(Moving, RowsStayForAJobThatOutlastsTheMove) {
  use_card(kWhole);
  const BasePtr first = add_graph();
  const BasePtr second = add_graph();
  PlacementPtr of_a_job = first->placement(0);
  read_evenly(*second);
  take_turn();
  EXPECT_EQ(*reinterpret_cast<const float*>(of_a_job->attributes.back().row(77)), 77);
  EXPECT_EQ(card_used(), kWhole);
  of_a_job.reset();
  take_turn();
  EXPECT_EQ(read_evenly(*second), 1);
}

}  // namespace
}  // namespace hopd::daemon
