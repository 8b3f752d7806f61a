// Clients and daemons that do not use the library, and get it wrong.
#include <poll.h>
#include <zmq.hpp>

#include <csignal>
#include <random>
#include <thread>

#include "libclient/protocol/limits.h"
#include "libclient/protocol/message.h"
#include "libclient/protocol/paths.h"
#include "shm/unix_socket.h"
#include "tests/end_to_end/fixture.h"

namespace hopd::test {
namespace {

using Bytes = std::vector<std::uint8_t>;
using testing::HasSubstr;

constexpr int kPatienceMs = 60'000;

template <class Table>
Bytes request_bytes(Table table, std::uint64_t id = 1) {
  wire::RequestsT requests;
  requests.requests.push_back(std::make_unique<wire::RequestT>());
  requests.requests[0]->id = id;
  requests.requests[0]->body.Set(std::move(table));
  flatbuffers::FlatBufferBuilder builder;
  builder.Finish(wire::Requests::Pack(builder, &requests));
  return {builder.GetBufferPointer(), builder.GetBufferPointer() + builder.GetSize()};
}

wire::RepliesT unpack(std::span<const std::uint8_t> bytes) {
  wire::RepliesT replies;
  protocol::Message<wire::Replies>(bytes)->UnPackTo(&replies);
  return replies;
}

std::string refusal(const wire::ReplyBodyUnion& reply) {
  return reply.AsFailure() != nullptr ? reply.AsFailure()->message : "not refused";
}

class RawClient {
 public:
  // With a `token` of its own invention, it skips the greeting.
  explicit RawClient(const PrivateDaemon& daemon, Bytes token = {})
      : paths_(protocol::socket_paths(daemon.runtime_dir())),
        control_(shm::UnixSocket::connect(paths_.control)) {
    wire::HelloT hello;
    hello.protocol = protocol::kVersion;
    if (token.empty()) {
      const wire::ReplyBodyUnion welcome = ask_control(request_bytes(hello));
      EXPECT_EQ(welcome.AsWelcome()->protocol, protocol::kVersion);
      token = welcome.AsWelcome()->token;
    }
    jobs.set(zmq::sockopt::linger, 0);
    jobs.set(zmq::sockopt::rcvtimeo, kPatienceMs);
    jobs.set(zmq::sockopt::sndtimeo, 1000);
    jobs.set(zmq::sockopt::routing_id, zmq::buffer(token));
    jobs.connect("ipc://" + paths_.jobs);
  }

  wire::ReplyBodyUnion ask_control(const Bytes& bytes) {
    control_.send(bytes);
    pollfd watched{control_.fd(), POLLIN, 0};
    poll(&watched, 1, kPatienceMs);
    return unpack(control_.receive().value().bytes).replies.at(0)->body;
  }

  wire::RepliesT receive() {
    zmq::message_t frame;
    EXPECT_TRUE(jobs.recv(frame));
    return unpack({frame.data<std::uint8_t>(), frame.size()});
  }

  wire::ReplyBodyUnion ask(const Bytes& bytes) {
    jobs.send(zmq::buffer(bytes));
    return receive().replies.at(0)->body;
  }

  // Discards replies until the daemon has read all that was sent.
  void catch_up() {
    constexpr std::uint64_t kMark = 0xfeedfacecafe;
    jobs.send(zmq::buffer(request_bytes(wire::PingT{}, kMark)));
    while (std::ranges::none_of(receive().replies,
                                [](const auto& reply) { return reply->id == kMark; })) {
    }
  }

  zmq::context_t context;
  zmq::socket_t jobs{context, zmq::socket_type::dealer};

 private:
  protocol::SocketPaths paths_;
  shm::UnixSocket control_;
};

class Wire : public testing::Test {
 protected:
  void TearDown() override {
    EXPECT_EQ(graph.sample({0}, {.fanouts = {-1}}).row.size(), 2);
    EXPECT_EQ(daemon.stop(SIGTERM), 0);
  }

  wire::SampleT sample_request() const {
    wire::SampleT sample;
    sample.graph = std::make_unique<wire::GraphRefT>();
    sample.graph->name = "g";
    sample.graph->version = graph.info().version;
    sample.seeds.emplace_back(std::make_unique<wire::NumbersT>())->values = {0, 1};
    sample.fanouts.emplace_back(std::make_unique<wire::NumbersT>())->values = {2, 2};
    return sample;
  }

  static wire::BeginLoadT load_request() {
    wire::BeginLoadT begin;
    begin.name = "raw";
    begin.content.resize(16);
    begin.node_types.emplace_back(std::make_unique<wire::NodeTypeT>())->num_nodes = 3;
    begin.relations.emplace_back(std::make_unique<wire::RelationT>())->num_edges = 2;
    return begin;
  }

  static wire::LoadEdgesT edges_request() {
    wire::LoadEdgesT edges;
    edges.sources = edges.targets = {1, 2};
    return edges;
  }

  PrivateDaemon daemon{
      "device = 'cpu'\nlimits.seeds = 1000\nlimits.sample_edges = 100000\nmemory.host_graphs = "
      "'64MiB'"};
  Graph graph = load(daemon.connect(), small_tree());
};

TEST_F(Wire, GarbageIsAnsweredOnBothSockets) {
  RawClient client(daemon);
  for (const Bytes& garbage : {Bytes{1}, Bytes(64, 0xff), Bytes(100'000, 'x')}) {
    EXPECT_THAT(refusal(client.ask(garbage)), HasSubstr("not one of hopd's"));
    EXPECT_THAT(refusal(client.ask_control(garbage)), HasSubstr("not one of hopd's"));
  }
  EXPECT_THAT(refusal(client.ask({})), HasSubstr("not one of hopd's"));
  client.jobs.send(zmq::str_buffer("first of two frames"), zmq::send_flags::sndmore);
  EXPECT_THAT(refusal(client.ask(request_bytes(wire::PingT{}))), HasSubstr("not one of hopd's"));
  EXPECT_NE(client.ask(request_bytes(sample_request())).AsSampled(), nullptr);
}

TEST_F(Wire, AnOversizedMessageIsRefusedInWordsAndAHugeOneDropped) {
  const std::size_t most = protocol::max_message_bytes(1000);
  RawClient client(daemon);
  EXPECT_THAT(refusal(client.ask(Bytes(most + 1))), HasSubstr("at most " + std::to_string(most)));
  EXPECT_TRUE(client.jobs.send(zmq::buffer(Bytes(3 * most))));
}

TEST_F(Wire, NothingIsDoneWithoutAToken) {
  RawClient stranger(daemon, Bytes(17, 'h'));
  wire::DropGraphT drop;
  drop.name = "g";
  EXPECT_THAT(refusal(stranger.ask(request_bytes(drop))), HasSubstr("token"));
  EXPECT_THAT(refusal(stranger.ask_control(request_bytes(wire::FetchT{}))), HasSubstr("Hello"));
  EXPECT_EQ(daemon.connect().list().size(), 1);
}

TEST_F(Wire, AnotherClientsChunkCannotBeFetched) {
  RawClient owner(daemon);
  wire::FetchT fetch;
  fetch.chunk = owner.ask(request_bytes(sample_request())).AsSampled()->chunk;
  EXPECT_NE(owner.ask_control(request_bytes(fetch)).AsDone(), nullptr);
  EXPECT_THAT(refusal(RawClient(daemon).ask_control(request_bytes(fetch))),
              HasSubstr("no such chunk"));
}

TEST_F(Wire, WhatTheVerifierPassesIsStillChecked) {
  RawClient client(daemon);
  const auto refusal_after = [&](auto request, auto change) {
    change(request);
    return refusal(client.ask(request_bytes(std::move(request))));
  };
  const auto sample = sample_request();
  EXPECT_THAT(refusal_after(sample, [](auto& r) { r.options = {0, 99}; }),
              HasSubstr("strategy 99"));
  EXPECT_THAT(refusal_after(sample, [](auto& r) { r.options.resize(100); }),
              HasSubstr("no such option"));
  EXPECT_THAT(refusal_after(sample, [](auto& r) { r.graph.reset(); }), HasSubstr("no graph"));
  EXPECT_THAT(refusal_after(sample, [](auto& r) { r.seeds[0]->owner = 1; }),
              HasSubstr("node type or relation that the graph lacks"));
  EXPECT_THAT(refusal_after(sample, [](auto& r) { r.seeds[0]->values.resize(1001); }),
              HasSubstr("limits.seeds"));
  EXPECT_THAT(refusal_after(sample, [](auto& r) { r.gpu = {1}; }), HasSubstr("does not serve"));
  EXPECT_THAT(refusal_after(load_request(), [](auto& r) { r.name = "../g"; }),
              HasSubstr("cannot name"));
  EXPECT_THAT(
      refusal_after(load_request(), [](auto& r) { r.relations[0]->num_edges = 1ULL << 62; }),
      HasSubstr("may have"));
  EXPECT_THAT(refusal_after(load_request(), [](auto& r) { r.node_types[0]->num_nodes = 1 << 30; }),
              HasSubstr("memory.host_graphs"));
  EXPECT_THAT(refusal(client.ask(request_bytes(wire::HelloT{}))), HasSubstr("no request of type"));
}

TEST_F(Wire, ALoadIsCommittedOnlyWholeAndAsAnnounced) {
  RawClient client(daemon);
  for (const int passes : {0, 1, 2}) {
    ASSERT_NE(client.ask(request_bytes(load_request())).AsDone(), nullptr);
    for (int pass = 0; pass < passes; ++pass) {
      ASSERT_NE(client.ask(request_bytes(edges_request())).AsDone(), nullptr);
    }
    EXPECT_THAT(refusal(client.ask(request_bytes(wire::CommitLoadT{}))), HasSubstr("announced"));
  }
  EXPECT_EQ(daemon.connect().list().size(), 1);
}

TEST_F(Wire, MutatedRequestsHarmNoOne) {
  wire::ReleaseT release;
  release.slots = {1, 2, 3};
  const std::array originals{request_bytes(sample_request()),    request_bytes(load_request()),
                             request_bytes(edges_request()),     request_bytes(wire::LoadArrayT{}),
                             request_bytes(wire::CommitLoadT{}), request_bytes(release)};
  RawClient client(daemon);
  std::mt19937 random(1);
  for (int round = 0; round < 20'000; ++round) {
    Bytes bytes = originals[round % originals.size()];
    for (auto changes = random() % 3; changes > 0; --changes) {
      bytes[random() % bytes.size()] = static_cast<std::uint8_t>(random() >> (random() % 32));
    }
    client.jobs.send(zmq::buffer(bytes));
    if (round % 200 == 199) client.catch_up();
  }
  EXPECT_EQ(daemon.connect().status().pid, daemon.process().pid());
}

TEST_F(Wire, AClientOfAnotherVersionIsToldSo) {
  for (const auto& [version, word] : {std::pair(1U, "older"), {protocol::kVersion + 1, "newer"}}) {
    wire::HelloT hello;
    hello.protocol = version;
    EXPECT_THAT(refusal(RawClient(daemon, {'x'}).ask_control(request_bytes(hello))),
                testing::AllOf(HasSubstr(word), HasSubstr("Install one release")));
  }
}

TEST(OlderDaemon, IsRefusedSinceItWouldIgnoreNewOptions) {
  const bench::ScratchDir folder;
  const auto listener = shm::UnixSocket::listen(protocol::socket_paths(folder.path()).control);
  std::optional<shm::UnixSocket> accepted;
  const std::jthread daemon([&] {
    ASSERT_TRUE(eventually([&] { return (accepted = listener.accept()).has_value(); }));
    wire::WelcomeT welcome;
    welcome.protocol = protocol::kVersion - 1;
    wire::RepliesT replies;
    replies.replies.emplace_back(std::make_unique<wire::ReplyT>())->body.Set(std::move(welcome));
    flatbuffers::FlatBufferBuilder builder;
    builder.Finish(wire::Replies::Pack(builder, &replies));
    accepted->send({builder.GetBufferPointer(), builder.GetSize()});
  });
  EXPECT_THAT(
      failure(ErrorCode::bad_message, [&] { Client::connect({.runtime_dir = folder.path()}); }),
      HasSubstr("older release"));
}

}  // namespace
}  // namespace hopd::test
