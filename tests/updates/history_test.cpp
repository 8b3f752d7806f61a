// Random updates, compactions, restarts and refills. After each, the graph must read as a fresh
// load of the surviving edges does, and earlier versions as they did.
#include <fmt/format.h>

#include <csignal>

#include "tests/end_to_end/fixture.h"
#include "tests/updates/fingerprint.h"
#include "tests/updates/model.h"

namespace hopd::test {
namespace {

using testing::IsEmpty;

constexpr const char* kCompactsAtOnce = "memory.overlay = 0\n";

// HOPD_TEST_HISTORIES asks for more.
std::uint64_t count_of_histories() {
  const char* const asked = std::getenv("HOPD_TEST_HISTORIES");
  return asked != nullptr ? std::stoull(asked) : 12;
}

class RandomHistory : public InEachMode {
 protected:
  void SetUp() override {
    InEachMode::SetUp();
    if (IsSkipped()) return;
    GetParam().ranks > 1 ? void(cluster_.emplace(GetParam().ranks, config(), transport()))
                         : void(alone_.emplace(config()));
  }

  void TearDown() override {
    for (int rank = 0; rank < GetParam().ranks && !IsSkipped(); ++rank)
      EXPECT_EQ(daemon(rank).stop(SIGTERM), 0);
  }

  PrivateDaemon& daemon(int rank) { return cluster_ ? (*cluster_)[rank] : alone_.value(); }
  int any_rank() { return static_cast<int>(random_() % GetParam().ranks); }

  // In a cluster, the ranks thus compact at different times.
  void restart(int rank, bool loses_disk) {
    const int signal = random_() % 2 == 0 ? SIGKILL : SIGTERM;
    ASSERT_EQ(daemon(rank).stop(signal), signal == SIGKILL ? -SIGKILL : 0);
    if (loses_disk) std::filesystem::remove_all(daemon(rank).state_dir());
    const bool compacts = random_() % 3 == 0;
    daemon(rank).start(config(compacts ? kCompactsAtOnce : "") +
                       (cluster_ ? cluster_->cluster_table(rank) : ""));
    if (cluster_) cluster_->wait_until_all_are_up();
    const Client client = daemon(rank).connect();
    ASSERT_TRUE(eventually([&] { return !client.list().empty(); }));
    ASSERT_TRUE(!compacts ||
                eventually([&] { return client.graph("g").info().overlay_bytes == 0; }));
  }

  Partitioning partitioning_for(std::uint64_t seed) {
    const std::array methods{Partitioner::hash, Partitioner::range, Partitioner::hash,
                             Partitioner::range, Partitioner::automatic};
    const Partitioner method =
        cluster_ ? methods.at(seed % methods.size()) : Partitioner::automatic;
    return {.method = method,
            .copied = method != Partitioner::automatic && seed % 4 < 2 ? IdView(copied_) : IdView(),
            .replicas = cluster_ && seed % 3 != 1 ? 2 : 1};
  }

  void live_through(std::uint64_t seed) {
    constexpr int kSteps = 14;
    Model model(seed);
    SCOPED_TRACE(fmt::format("history {}: {}", seed, model.kind()));
    const GraphInfo loaded = model
                                 .load(daemon(0).connect(), "g",
                                       {.overwrite = true, .partition = partitioning_for(seed)})
                                 .info();
    const bool is_whole = loaded.parts.empty();
    const bool can_refill = cluster_ && loaded.replicas != 1;
    std::vector<std::tuple<Graph, Reading, Fingerprint>> earlier;
    for (int step = 0; step < kSteps; ++step) {
      SCOPED_TRACE(fmt::format("step {}", step));
      const std::uint64_t version =
          model.update(daemon(any_rank()).connect().graph("g")).info().version;
      const int reader = any_rank();
      if (random_() % (can_refill ? 4 : 7) == 0) {
        earlier.clear();
        const bool loses_disk = can_refill && random_() % 3 != 0;
        ASSERT_NO_FATAL_FAILURE(restart(loses_disk ? reader : any_rank(), loses_disk));
      }
      const Graph graph = daemon(reader).connect().graph("g");
      ASSERT_EQ(graph.info().version, version);
      const Reading reading{random_(), device(), is_whole};
      const Fingerprint expected = fingerprint_of(
          model.load(shared_daemon(kCpu.config).connect(), "fresh", {.temporary = true}),
          {reading.seed, Device::cpu(), is_whole, model.edge_ids()});
      ASSERT_THAT(differences(fingerprint_of(graph, reading), expected), IsEmpty());
      earlier.emplace_back(graph, reading, expected);
      if (step % 3 != 2) continue;
      const auto& [old, how, then] = earlier[random_() % earlier.size()];
      ASSERT_THAT(differences(fingerprint_of(old, how), then), IsEmpty())
          << "in an earlier version";
    }
  }

  std::mt19937_64 random_{1};  // NOLINT(cert-msc*): every run has the same histories.
  Ids copied_{0, 1, 7};
  std::optional<PrivateDaemon> alone_;
  std::optional<PrivateCluster> cluster_;
};

TEST_P(RandomHistory, ReadsAsAFreshLoadOfTheSurvivingEdges) {
  for (std::uint64_t seed = 0; seed < count_of_histories(); ++seed)
    ASSERT_NO_FATAL_FAILURE(live_through(seed));
}

INSTANTIATE_TEST_SUITE_P(, RandomHistory,
                         testing::Values(kCpu, kCpuCluster, kGpu, kGpuPinned, kCpuBesideGpu,
                                         kGpuTwoEngines, kGpuCluster),
                         mode_name);

}  // namespace
}  // namespace hopd::test
