#pragma once

#include <zmq.hpp>

#include <optional>

#include "daemon/cluster/transport/peer_message.h"
#include "daemon/common/config.h"

namespace hopd::daemon {

// One connection to one peer, for sending. It is never repaired: ZeroMQ would lose messages in
// between without a word. One thread uses it.
class Dial {
 public:
  // Keeps trying until the peer's port answers.
  Dial(zmq::context_t& context, const ClusterConfig& config, Rank peer);
  Dial(const Dial&) = delete;
  Dial& operator=(const Dial&) = delete;
  ~Dial();

  // To poll. It calls for `next_event`.
  void* event_socket() { return events_.handle(); }

  enum class Event : std::uint8_t { opened, key_refused, hung_up, closed };
  std::optional<Event> next_event();

  void send(Letter letter);

 private:
  zmq::socket_t socket_;
  zmq::socket_t events_;
};

}  // namespace hopd::daemon
