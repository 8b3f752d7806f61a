#pragma once

#include <zmq.hpp>

#include <deque>
#include <optional>

#include "daemon/cluster/transport/peer_message.h"
#include "daemon/common/config.h"

namespace hopd::daemon {

// One connection to one peer, for sending. Once broken it is replaced and not reconnected, since
// ZeroMQ would silently lose the messages in between. One thread uses it.
class PeerConnection {
 public:
  // Keeps trying until the peer's port answers.
  PeerConnection(zmq::context_t& context, const ClusterConfig& config, Rank peer);
  PeerConnection(const PeerConnection&) = delete;
  PeerConnection& operator=(const PeerConnection&) = delete;
  ~PeerConnection();

  // Poll this socket, and call `next_event` when it is readable.
  void* event_socket() { return events_.handle(); }

  enum class Event : std::uint8_t { opened, key_refused, handshake_failed, closed };
  std::optional<Event> next_event();

  // Rows wait here until enough of the earlier ones have reached the peer.
  void send(PeerMessage message);
  void on_rows_taken();
  void forget_rows();

 private:
  void send_now(PeerMessage message);
  void send_waiting_rows();

  zmq::socket_t socket_;
  zmq::socket_t events_;
  std::deque<PeerMessage> waiting_rows_;
  std::size_t rows_under_way_ = 0;
};

}  // namespace hopd::daemon
