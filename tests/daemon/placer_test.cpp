// Host memory stands in for a GPU's, so that these run anywhere.
#include <gtest/gtest.h>

#include "daemon/graph/graph.h"
#include "tests/daemon/small_graph.h"

namespace hopd::daemon {
namespace {

class SmallCard final : public Device {
 public:
  explicit SmallCard(std::uint64_t bytes) : Device({.name = "card"}, bytes, 0) {}

  PlacedArray place(HostArray& array) override {
    PlacedArray copy = copy_in(array.bytes.size(), [&] { return array.bytes; });
    if (copy.address != nullptr) return copy;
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

  GraphPtr place(float shift, const GraphPtr& earlier = nullptr) {
    GraphArrays arrays = small_graph(hardware_.host_graphs, shift, kRow / sizeof(float));
    if (earlier) arrays.share_with(earlier->arrays());
    return std::make_shared<Graph>("g", std::move(arrays), placer_);
  }

  static float feature(const Graph& graph, std::uint64_t paper) {
    return *reinterpret_cast<const float*>(graph.placements()[0].attributes.back().row(paper));
  }

  Hardware hardware_{{.device = {.automatic = false}, .threads = 1}};
  Placer placer_{hardware_};
};

TEST_F(Placing, VersionsShareTheArraysThatTheyHaveInCommon) {
  use_card(1 << 20);
  GraphPtr first = place(0);
  const GraphPtr second = place(10, first);
  EXPECT_EQ(card_used(), kTopology + 6 * kRow);
  EXPECT_EQ(hardware_.host_graphs.used(), 6 * kPageBytes);
  EXPECT_EQ(feature(*first, 1), 1);
  first.reset();
  EXPECT_EQ(card_used(), kTopology + 3 * kRow);
  EXPECT_EQ(feature(*second, 1), 11);
  EXPECT_EQ(second->placements()[0].view.relations[1].csc.sources[0], 2);
}

TEST_F(Placing, TheTopologyGoesFirstAndTheRestTakesTheMostReadRows) {
  use_card(kTopology + kRow + kRow / 2);
  const GraphPtr graph = place(0);
  const Placement& placed = graph->placements()[0];
  EXPECT_EQ(placed.pinned_bytes, 3 * kRow);
  EXPECT_EQ(placed.gpu_bytes, card_used());
  EXPECT_EQ(placed.attributes.back().row(2), placed.attributes.back().hot_rows);
  for (int paper = 0; paper < 3; ++paper) EXPECT_EQ(feature(*graph, paper), paper);
}

}  // namespace
}  // namespace hopd::daemon
