// A real rank 0, and a rank 1 that has the right key but misbehaves.
#include <cstring>
#include <thread>

#include "daemon/cluster/transport/peer_transport.h"
#include "tests/end_to_end/cluster/fixture.h"

namespace hopd::test {
namespace {

using daemon::message_of;
using daemon::PeerMessage;
using testing::AllOf;
using testing::HasSubstr;

// Joins rank 0's group, and leaves each round's messages to `on_round`.
class Impostor final : daemon::PeerTransport::Observer {
 public:
  using OnRound = std::function<void(Impostor&, const PeerMessage&)>;

  Impostor(const daemon::ClusterConfig& config, OnRound on_round)
      : on_round_(std::move(on_round)), transport_(config) {
    transport_.start(*this);
  }

  void answer(const PeerMessage& asked, PeerMessage message) {
    message.epoch = asked.epoch;
    message.round = asked.round;
    transport_.send(0, std::move(message));
  }

 private:
  void on_connected(daemon::Rank /*rank*/) override {
    transport_.send(0, message_of(peers::ManifestT{}));
  }
  void on_lost(daemon::Rank /*rank*/, const std::string& /*why*/) override {}

  void on_message(daemon::Rank /*rank*/, PeerMessage message) override {
    if (message.round != 0) on_round_(*this, message);
  }

  void on_tick() override {
    peers::HeartbeatT beat;
    beat.sees = 0b11;
    transport_.send(0, message_of(beat));
  }

  OnRound on_round_;
  daemon::PeerTransport transport_;
};

class Peer : public InACluster {
 protected:
  void SetUp() override {
    cluster[1].stop(SIGKILL);
    ASSERT_TRUE(eventually([&] { return peers_up(client) == 1; }));
  }

  // The error of a sample of two edges, both at rank 1.
  std::string failure_with(ErrorCode code, Impostor::OnRound on_round) {
    const Impostor impostor(settings, std::move(on_round));
    EXPECT_TRUE(eventually([&] { return peers_up(client) == 2; }));
    return failure(code, [&] { graph.sample({0}, {.fanouts = {2}}); });
  }

  static peers::CountsT counts(std::uint64_t room) {
    peers::CountsT sent;
    sent.room = room;
    return sent;
  }

  // Every batch is node 0 and its label, which rank 1 holds. The first goes alone, and the rest are
  // asked for together, which is too many for one burst.
  static constexpr std::size_t kBatches = 101;
  Stream stream_of_labels() {
    EXPECT_TRUE(eventually([&] { return peers_up(client) == 2; }));
    return cluster[0]
        .connect({.reconnect_wait = std::chrono::seconds(0)})
        .graph("g")
        .stream(Ids(kBatches, 0), {.node_attrs = {"y"}}, {.batch_size = 1, .read_ahead = kBatches});
  }

  // The answer to a Counts that asks for single labels. All arrays are padded to 16 bytes.
  static PeerMessage labels_for(const peers::CountsT& asked, std::int64_t label) {
    std::vector<std::int64_t> none_missing_then_rows(2 * asked.row_requests.size(), 0);
    none_missing_then_rows.resize(4 * asked.row_requests.size(), label);
    return message_of(peers::RowsT{}, std::as_bytes(std::span(none_missing_then_rows)));
  }

  PrivateCluster cluster{2, config(), "deadline = 3\nrow_cache = 0"};
  Client client = cluster[0].connect();
  Ids labels = first_ids(5);
  Graph graph = client.load("g",
                            {.sources = {1, 2, 3},
                             .targets = {0, 0, 1},
                             .node_attrs = {{{"y", DType::int64, {5}}, labels.data()}}},
                            {.partition = {Partitioner::table, {1, 0, 0, 0, 0}}});
  daemon::ClusterConfig settings =
      daemon::read_config(cluster[1].state_dir().parent_path() / "hopd.toml").cluster;
};

TEST_P(Peer, OfAnotherVersionIsRefusedWithTheReason) {
  zmq::context_t context;
  daemon::PeerConnection outbound(context, settings, 0);
  peers::HelloT hello;
  hello.release = "99.0";
  hello.protocol = daemon::kPeerProtocol;
  hello.rank = 1;
  hello.ranks = 2;
  outbound.send(message_of(hello));
  EXPECT_TRUE(eventually([&] {
    return cluster_status(client).peers[1].trouble.find("version '99.0'") != std::string::npos;
  }));
  EXPECT_EQ(peers_up(client), 1);
}

TEST_P(Peer, ThatSendsNodesOutsideTheGraphFailsTheJob) {
  const auto on_round = [](Impostor& self, const PeerMessage& message) {
    const std::array<std::uint32_t, 4> sources{1, 5};  // Arrays are padded to 16 bytes.
    self.answer(message, message.body.AsCounts() != nullptr
                             ? message_of(counts(1000))
                             : message_of(peers::DataT{}, std::as_bytes(std::span(sources))));
  };
  EXPECT_THAT(failure_with(ErrorCode::graph_gone, on_round), HasSubstr("rank 1"));
}

TEST_P(Peer, ThatLeavesOutAnAttributesRowFailsTheJob) {
  const Impostor impostor(settings, [](Impostor& self, const PeerMessage& message) {
    const std::array<std::uint8_t, 32> row_is_missing{0xff};
    self.answer(message,
                message.body.AsCounts() != nullptr
                    ? message_of(counts(1000))
                    : message_of(peers::RowsT{}, std::as_bytes(std::span(row_is_missing))));
  });
  ASSERT_TRUE(eventually([&] { return peers_up(client) == 2; }));
  EXPECT_THAT(failure(ErrorCode::graph_gone, [&] { graph.sample({0, 0}, {.node_attrs = {"y"}}); }),
              HasSubstr("rank 1"));
}

TEST_P(Peer, IsAskedForTheNextBurstWhileItStillOwesRows) {
  std::vector<std::pair<PeerMessage, PeerMessage>> owed;
  const Impostor impostor(settings, [&](Impostor& self, const PeerMessage& message) {
    const peers::CountsT* const asked = message.body.AsCounts();
    if (asked == nullptr) return;
    self.answer(message, message_of(counts(1 << 20)));
    auto& [round, rows] = owed.emplace_back();
    round.epoch = message.epoch;
    round.round = message.round;
    rows = labels_for(*asked, static_cast<std::int64_t>(message.round));
    if (message.round == 2) return;
    for (auto& each : std::exchange(owed, {})) self.answer(each.first, std::move(each.second));
  });
  Stream stream = stream_of_labels();
  Ids rounds;
  while (const std::optional<Batch> batch = stream.next()) {
    const auto label = batch->node_attrs.at("y").to_bytes();
    std::memcpy(&rounds.emplace_back(), label.data(), sizeof(std::int64_t));
  }
  EXPECT_EQ(rounds.size(), kBatches);
  rounds.erase(std::ranges::unique(rounds).begin(), rounds.end());
  EXPECT_EQ(rounds, (Ids{1, 2, 3}));
}

TEST_P(Peer, ThatWithholdsRowsFailsTheBurstsAtTheDeadline) {
  const Impostor impostor(settings, [](Impostor& self, const PeerMessage& message) {
    const peers::CountsT* const asked = message.body.AsCounts();
    if (asked == nullptr) return;
    self.answer(message, message_of(counts(1 << 20)));
    if (message.round == 1) self.answer(message, labels_for(*asked, 0));
  });
  Stream stream = stream_of_labels();
  ASSERT_TRUE(stream.next());
  EXPECT_THAT(failure(ErrorCode::peer_unavailable, [&] { stream.next(); }),
              AllOf(HasSubstr("rank 1"), HasSubstr("cluster.deadline")));
}

TEST_P(Peer, ThatSendsRowsOfAnotherSizeFailsTheJobInTheEnd) {
  const Impostor impostor(settings, [](Impostor& self, const PeerMessage& message) {
    const std::array<std::byte, 4096> too_long{};
    self.answer(message, message.body.AsCounts() != nullptr ? message_of(counts(1000))
                                                            : message_of(peers::RowsT{}, too_long));
  });
  EXPECT_THAT(failure(ErrorCode::peer_unavailable, [&] { stream_of_labels().next(); }),
              AllOf(HasSubstr("rank 1"), HasSubstr("made no sense")));
}

TEST_P(Peer, WithoutMemoryFailsTheJobAndStaysUp) {
  const auto on_round = [](Impostor& self, const PeerMessage& message) {
    self.answer(message, message_of(counts(0)));
    self.answer(message, message_of(peers::GrantT{}));
  };
  EXPECT_THAT(failure_with(ErrorCode::out_of_memory, on_round), HasSubstr("rank 1"));
}

TEST_P(Peer, ThatLivesButNeverAnswersFailsTheJobAtTheDeadline) {
  EXPECT_THAT(failure_with(ErrorCode::peer_unavailable, [](Impostor&, const PeerMessage&) {}),
              AllOf(HasSubstr("rank 1"), HasSubstr("cluster.deadline")));
}

TEST_P(Peer, ThatKeepsAskingNonsenseFailsTheJobInTheEnd) {
  const auto on_round = [](Impostor& self, const PeerMessage& message) {
    peers::CountsT sent = counts(1000);
    sent.pick_requests.emplace_back(std::make_unique<peers::PickRequestT>())->edges = UINT32_MAX;
    self.answer(message, message_of(std::move(sent)));
  };
  EXPECT_THAT(failure_with(ErrorCode::peer_unavailable, on_round),
              AllOf(HasSubstr("rank 1"), HasSubstr("made no sense")));
}

INSTANTIATE_TEST_SUITE_P(, Peer, testing::Values(kCpu), mode_name);

}  // namespace
}  // namespace hopd::test
