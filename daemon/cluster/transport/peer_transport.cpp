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
constexpr int kMessagesAtATime = 64;

peers::HelloT hello_from(const ClusterConfig& config) {
  return {.release = HOPD_VERSION,
          .protocol = kPeerProtocol,
          .rank = config.rank,
          .ranks = config.ranks(),
          .transport = config.transport};
}

// Returns why the peer may not join, or "". Releases must match, since they may sample differently.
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

PeerTransport::PeerTransport(const ClusterConfig& config)
    : config_(config), listener_(context_, config), peers_(config.ranks()) {}

void PeerTransport::start(Observer& observer) {
  observer_ = &observer;
  thread_ = std::thread([this] {
    pthread_setname_np(pthread_self(), "hopd-peers");
    shm::is_new_checked = false;  // This thread only relays data whose memory others checked.
    try {
      serve();
    } catch (const std::exception& error) {
      spdlog::critical("the connections to the peers failed: {}. Exiting, to be restarted.",
                       error.what());
      std::_Exit(EX_SOFTWARE);
    }
  });
}

void PeerTransport::stop() {
  stopping_ = true;
  tasks_.post([] {});
  if (thread_.joinable()) thread_.join();
}

void PeerTransport::send(Rank rank, PeerMessage message) {
  tasks_.post([this, rank, shared = std::make_shared<PeerMessage>(std::move(message))] {
    if (rank == config_.rank) {
      observer_->on_message(rank, std::move(*shared));
    } else if (peers_[rank].connected) {
      peers_[rank].outbound->send(std::move(*shared));
    }
  });
}

void PeerTransport::serve() {
  for (Clock::time_point next_tick; !stopping_;) {
    if (Clock::now() >= next_tick) {
      tick();
      next_tick = Clock::now() + kTick;
    }
    std::vector<zmq::pollitem_t> items{{nullptr, tasks_.fd(), ZMQ_POLLIN, 0},
                                       {listener_.key_socket(), 0, ZMQ_POLLIN, 0},
                                       {listener_.message_socket(), 0, ZMQ_POLLIN, 0}};
    for (Peer& peer : peers_) {
      if (peer.outbound) items.push_back({peer.outbound->event_socket(), 0, ZMQ_POLLIN, 0});
    }
    const auto wait = std::chrono::ceil<std::chrono::milliseconds>(next_tick - Clock::now());
    zmq_poll(items.data(), static_cast<int>(items.size()), std::max(wait, 0ms).count());
    if (items[1].revents != 0) listener_.check_keys();
    if (std::any_of(items.begin() + 3, items.end(), [](auto& item) { return item.revents != 0; })) {
      for (Rank rank = 0; rank < peers_.size(); ++rank) follow_outbound(rank);
    }
    if (items[2].revents != 0) receive();
    if (items[0].revents != 0) tasks_.run_posted();
  }
}

void PeerTransport::tick() {
  // The rest of the deadline is for failing the jobs.
  const auto longest_silence = config_.deadline() * 4 / 5;
  const Clock::time_point now = Clock::now();
  const bool was_stopped = now - std::exchange(last_tick_, now) > longest_silence;
  for (const Rank rank : ranks_in(first_ranks(config_.ranks()) & ~only(config_.rank))) {
    Peer& peer = peers_[rank];
    if (was_stopped)
      peer.last_message_at = now;  // This daemon was paused, so the peer is not at fault.
    if (peer.open && !peer.refused && Clock::now() - peer.last_message_at > longest_silence) {
      disconnect(
          rank,
          fmt::format("it has been silent for {:.1f} s; it may be stopped, or unable to reach "
                      "this machine",
                      std::chrono::duration<double>(longest_silence).count()),
          0s);
    }
    if (!peer.outbound && Clock::now() >= peer.next_attempt) {
      peer.outbound = std::make_unique<PeerConnection>(context_, config_, rank);
    }
  }
  observer_->on_tick();
}

void PeerTransport::follow_outbound(Rank rank) {
  Peer& peer = peers_[rank];
  while (const auto event = peer.outbound ? peer.outbound->next_event() : std::nullopt) {
    switch (*event) {
      case PeerConnection::Event::opened:
        peer.open = true;
        peer.closed_without_reason = false;
        peer.last_message_at = Clock::now();
        peer.outbound->send(message_of(hello_from(config_)));
        break;
      case PeerConnection::Event::key_refused:
        disconnect(
            rank,
            "it refuses this daemon's key; give every rank a file from one 'hopctl cluster init'",
            kPauseAfterRefusal);
        break;
      case PeerConnection::Event::handshake_failed:
        // A single failure may only mean that the peer died during the handshake.
        if (!std::exchange(peer.closed_without_reason, true)) return disconnect(rank, "", 0s);
        disconnect(
            rank,
            "it does not hold the key that is listed for it; give every rank a file from one "
            "'hopctl cluster init'",
            kPauseAfterRefusal);
        break;
      case PeerConnection::Event::closed:
        disconnect(rank, peer.open ? "it closed the connection; restart it" : "", 0s);
        break;
    }
  }
}

void PeerTransport::receive() {
  for (int i = 0; i < kMessagesAtATime; ++i) {
    std::optional<PeerListener::Arrival> arrival = listener_.receive();
    if (!arrival) return;
    const Rank rank = arrival->rank;
    Peer& peer = peers_[rank];
    const peers::BodyUnion& body = arrival->message.body;
    const bool greets = body.type == peers::Body::Hello || body.type == peers::Body::NONE;
    if (greets) greet(rank, arrival->connection, body.AsHello());
    if (arrival->connection != peer.connection) continue;
    // A Hello is no sign of life: a peer that receives nothing from this rank keeps sending them.
    if (!greets) peer.last_message_at = Clock::now();
    if (!peer.open) follow_outbound(rank);
    if (!peer.open) continue;
    if (!std::exchange(peer.connected, true)) observer_->on_connected(rank);
    if (body.type == peers::Body::Rows) peer.outbound->send(message_of(peers::RowsTakenT{}));
    if (body.type == peers::Body::RowsTaken) {
      peer.outbound->on_rows_taken();
    } else if (!greets) {
      observer_->on_message(rank, std::move(arrival->message));
    }
  }
}

// A new connection means that the peer closed its previous one, so messages may have been lost.
void PeerTransport::greet(Rank rank, std::string connection, const peers::HelloT* hello) {
  Peer& peer = peers_[rank];
  const std::string objection = objection_to(hello, rank, config_);
  peer.refused = !objection.empty();
  if (peer.refused || peer.connected) lose(rank, peer.refused ? objection : "it connected afresh");
  peer.connection = peer.refused ? "" : std::move(connection);
}

void PeerTransport::lose(Rank rank, const std::string& why) {
  peers_[rank].connected = false;
  if (peers_[rank].outbound) peers_[rank].outbound->forget_rows();
  if (!why.empty()) observer_->on_lost(rank, why);
}

void PeerTransport::disconnect(Rank rank, const std::string& why, Clock::duration pause) {
  Peer& peer = peers_[rank];
  peer.outbound.reset();
  peer.open = peer.refused = false;
  peer.next_attempt = Clock::now() + pause;
  lose(rank, why);
}

}  // namespace hopd::daemon
