#include "daemon/cluster/membership/membership.h"

#include <gtest/gtest.h>

#include <thread>

namespace hopd::daemon {
namespace {

struct Silence final : Environment {
  void send(Rank /*rank*/, PeerMessage /*message*/) override {}
};

// Rank 0 of three, whose groups use NCCL. The test speaks for its peers, and for NCCL.
class Leader : public testing::Test {
 protected:
  void meet(Rank rank) {
    membership_.on_connected(rank);
    membership_.on_manifest_applied(rank);
  }

  void heartbeat_from(Rank rank, RankSet sees, bool connecting = false) {
    peers::HeartbeatT beat;
    beat.sees = sees;
    beat.has_nccl = true;
    beat.connecting = connecting;
    membership_.on_message(rank, message_of(beat));
  }

  RankSet members() {
    membership_.on_tick();
    const std::shared_ptr<Group> group = membership_.view().group;
    return group ? group->members() : 0;
  }

  void await_members(RankSet wanted) {
    const Clock::time_point deadline = Clock::now() + std::chrono::minutes(1);
    while (members() != wanted) {
      ASSERT_LT(Clock::now(), deadline);
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
  }

  void form_a_pair_and_meet_the_third() {
    meet(1);
    heartbeat_from(1, 0b011);
    await_members(0b011);
    meet(2);
    heartbeat_from(1, 0b111);
    heartbeat_from(2, 0b111);
  }

  void finish_connecting() { membership_.joined(*membership_.view().group); }
  void set_deadline(std::uint32_t seconds) { config_.deadline_seconds = seconds; }

 private:
  ClusterConfig config_{.hosts = {{"a", 1}, {"b", 1}, {"c", 1}}, .deadline_seconds = 3600};
  Silence silence_;
  Membership membership_{config_, silence_, [] { return std::vector<std::uint8_t>(128, 1); }};
};

TEST_F(Leader, LetsNcclConnectBeforeItTakesInANewcomer) {
  form_a_pair_and_meet_the_third();
  ASSERT_EQ(members(), 0b011);
  finish_connecting();
  EXPECT_EQ(members(), 0b111);
}

TEST_F(Leader, DoesNotWaitForEverForNccl) {
  set_deadline(1);
  form_a_pair_and_meet_the_third();
  await_members(0b111);
}

TEST_F(Leader, OnItsReturnLetsTheOthersFinishConnecting) {
  for (const Rank rank : {1, 2}) {
    meet(rank);
    heartbeat_from(rank, 0b111, true);
  }
  heartbeat_from(1, 0b111);
  ASSERT_EQ(members(), 0);
  heartbeat_from(2, 0b111);
  EXPECT_EQ(members(), 0b111);
}

}  // namespace
}  // namespace hopd::daemon
