#include "daemon/cluster/commit/commit_coordinator.h"

#include <gmock/gmock.h>

namespace hopd::daemon {
namespace {

class NoPeers final : public Environment {
 public:
  void send(Rank /*rank*/, PeerMessage /*message*/) override {}
};

TEST(CommitCoordinator, AnUpdateFreesItsTurnWithoutKnowingItsTicket) {
  const NoPeers environment;
  CommitCoordinator coordinator(environment);
  peers::ManifestT manifest;
  const auto gets_turn = [&](std::uint64_t transfer) {
    const std::optional<peers::ManifestT> next = coordinator.open(
        manifest, {.name = "g", .content = transfer, .probed_at = UINT64_MAX, .is_update = true});
    manifest = next.value_or(manifest);
    return next.has_value();
  };
  ASSERT_TRUE(gets_turn(7));
  EXPECT_FALSE(gets_turn(8));
  coordinator.abandon_update(8);
  EXPECT_FALSE(gets_turn(9));
  coordinator.abandon_update(7);
  EXPECT_TRUE(gets_turn(9));
  EXPECT_THAT(coordinator.tidied(manifest).value_or(manifest).pending,
              testing::ElementsAre(manifest.serial));
}

}  // namespace
}  // namespace hopd::daemon
