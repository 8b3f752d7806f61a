#include "daemon/cluster/transport/peer_transport.h"

#include <spdlog/spdlog.h>
#include <sysexits.h>

#include <algorithm>

#include "libclient/protocol/text.h"
#include "shm/host_memory.h"

namespace hopd::daemon {
namespace {

using namespace std::chrono_literals;

constexpr auto kTick = 200ms;
constexpr auto kPauseAfterRefusal = 1s;
constexpr int kLettersAtATime = 64;

peers::HelloT hello_from(const ClusterConfig& config) {
  peers::HelloT hello;
  hello.release = HOPD_VERSION;
  hello.protocol = kPeerProtocol;
  hello.rank = config.rank;
  hello.ranks = config.ranks();
  hello.transport = config.transport;
  return hello;
}

// Empty if the peer may join. Releases may draw differently, so they must be equal.
std::string objection_to(const peers::HelloT* theirs, Rank rank, const ClusterConfig& config) {
  const peers::HelloT ours = hello_from(config);
  if (theirs == nullptr) {
    return "its messages cannot be read; run one version of hopd on every rank";
  }
  if (theirs->release != ours.release || theirs->protocol != ours.protocol) {
    return fmt::format(
        "it runs version {} (protocol {}), and this daemon {} ({}); run one version on every rank",
        protocol::quote(theirs->release), theirs->protocol, ours.release, ours.protocol);
  }
  if (theirs->ranks != ours.ranks) {
    return fmt::format(
        "its cluster size is {}, and this daemon's {}; give every rank the same cluster.hosts",
        theirs->ranks, ours.ranks);
  }
  if (theirs->rank != rank) {
    return fmt::format("it has that rank's key, but cluster.rank {}; give each rank its own file",
                       theirs->rank);
  }
  if (theirs->transport == ours.transport) return "";
  return fmt::format("its cluster.transport is {}, and this daemon's '{}'; make them the same",
                     protocol::quote(theirs->transport), ours.transport);
}

}  // namespace

Links::Links(const ClusterConfig& config)
    : config_(config), gate_(context_, config), peers_(config.ranks()) {}

void Links::start(Listener& listener) {
  listener_ = &listener;
  thread_ = std::thread([this] {
    pthread_setname_np(pthread_self(), "hopd-links");
    shm::is_new_checked = false;  // It only passes on what others have found room for.
    try {
      serve();
    } catch (const std::exception& error) {
      spdlog::critical("the links to the peers failed: {}. Exiting, to be restarted.",
                       error.what());
      std::_Exit(EX_SOFTWARE);
    }
  });
}

void Links::stop() {
  stopping_ = true;
  mailbox_.post([] {});
  if (thread_.joinable()) thread_.join();
}

void Links::send(Rank rank, Letter letter) {
  mailbox_.post([this, rank, shared = std::make_shared<Letter>(std::move(letter))] {
    if (rank == config_.rank) {
      listener_->on_letter(rank, std::move(*shared));
    } else if (peers_[rank].linked) {
      peers_[rank].dial->send(std::move(*shared));
    }
  });
}

void Links::serve() {
  for (Clock::time_point next_tick; !stopping_;) {
    if (Clock::now() >= next_tick) {
      tick();
      next_tick = Clock::now() + kTick;
    }
    std::vector<zmq::pollitem_t> items{{nullptr, mailbox_.fd(), ZMQ_POLLIN, 0},
                                       {gate_.key_socket(), 0, ZMQ_POLLIN, 0},
                                       {gate_.letter_socket(), 0, ZMQ_POLLIN, 0}};
    for (Peer& peer : peers_) {
      if (peer.dial) items.push_back({peer.dial->event_socket(), 0, ZMQ_POLLIN, 0});
    }
    const auto wait = std::chrono::ceil<std::chrono::milliseconds>(next_tick - Clock::now());
    zmq_poll(items.data(), static_cast<int>(items.size()), std::max(wait, 0ms).count());
    if (items[1].revents != 0) gate_.check_keys();
    if (std::any_of(items.begin() + 3, items.end(), [](auto& item) { return item.revents != 0; })) {
      for (Rank rank = 0; rank < peers_.size(); ++rank) follow_dial(rank);
    }
    if (items[2].revents != 0) receive();
    if (items[0].revents != 0) mailbox_.run_posted();
  }
}

void Links::tick() {
  // The rest of the deadline is for failing the jobs.
  const auto longest_silence = config_.deadline() * 4 / 5;
  const Clock::time_point now = Clock::now();
  const bool was_stopped = now - std::exchange(last_tick_, now) > longest_silence;
  for (const Rank rank : ranks_in(first_ranks(config_.ranks()) & ~only(config_.rank))) {
    Peer& peer = peers_[rank];
    if (was_stopped) peer.heard = now;  // The silence was this daemon's own.
    if (peer.open && !peer.refused && Clock::now() - peer.heard > longest_silence) {
      hang_up(rank,
              fmt::format("it has been silent for {:.1f} s; it may be stopped, or unable to reach "
                          "this machine",
                          std::chrono::duration<double>(longest_silence).count()),
              0s);
    }
    if (!peer.dial && Clock::now() >= peer.next_dial) {
      peer.dial = std::make_unique<Dial>(context_, config_, rank);
    }
  }
  listener_->on_tick();
}

void Links::follow_dial(Rank rank) {
  Peer& peer = peers_[rank];
  while (const auto event = peer.dial ? peer.dial->next_event() : std::nullopt) {
    switch (*event) {
      case Dial::Event::opened:
        peer.open = true;
        peer.hung_up = false;
        peer.heard = Clock::now();
        peer.dial->send(letter_of(hello_from(config_)));
        break;
      case Dial::Event::key_refused:
        hang_up(
            rank,
            "it refuses this daemon's key; give every rank a file from one 'hopctl cluster init'",
            kPauseAfterRefusal);
        break;
      case Dial::Event::hung_up:
        // Once may be a peer that died in the handshake.
        if (!std::exchange(peer.hung_up, true)) return hang_up(rank, "", 0s);
        hang_up(rank,
                "it does not hold the key that is listed for it; give every rank a file from one "
                "'hopctl cluster init'",
                kPauseAfterRefusal);
        break;
      case Dial::Event::closed:
        hang_up(rank, peer.open ? "it closed the connection; restart it" : "", 0s);
        break;
    }
  }
}

void Links::receive() {
  for (int i = 0; i < kLettersAtATime; ++i) {
    std::optional<Gate::Arrival> arrival = gate_.receive();
    if (!arrival) return;
    const Rank rank = arrival->rank;
    Peer& peer = peers_[rank];
    const peers::BodyUnion& body = arrival->letter.body;
    const bool greets = body.type == peers::Body::Hello || body.type == peers::Body::NONE;
    if (greets) greet(rank, arrival->connection, body.AsHello());
    if (arrival->connection != peer.connection) continue;
    if (!greets) peer.heard = Clock::now();  // A peer that cannot hear this rank keeps greeting.
    if (!peer.open) follow_dial(rank);
    if (!peer.open) continue;
    if (!std::exchange(peer.linked, true)) listener_->on_linked(rank);
    if (!greets) listener_->on_letter(rank, std::move(arrival->letter));
  }
}

// A new connection means that the peer gave up its last, and whatever was on its way there.
void Links::greet(Rank rank, std::string connection, const peers::HelloT* hello) {
  Peer& peer = peers_[rank];
  const std::string objection = objection_to(hello, rank, config_);
  peer.refused = !objection.empty();
  if (peer.refused || peer.linked) lose(rank, peer.refused ? objection : "it connected afresh");
  peer.connection = peer.refused ? "" : std::move(connection);
}

void Links::lose(Rank rank, const std::string& why) {
  peers_[rank].linked = false;
  if (!why.empty()) listener_->on_lost(rank, why);
}

void Links::hang_up(Rank rank, const std::string& why, Clock::duration pause) {
  Peer& peer = peers_[rank];
  peer.dial.reset();
  peer.open = peer.refused = false;
  peer.next_dial = Clock::now() + pause;
  lose(rank, why);
}

}  // namespace hopd::daemon
