#pragma once

#include <zmq.hpp>

#include <optional>
#include <set>

#include "daemon/cluster/transport/peer_message.h"
#include "daemon/common/config.h"

namespace hopd::daemon {

// The port on which peers reach this daemon. It admits only the listed keys, and a message's rank
// is that of the key it came under. One thread uses it.
class PeerListener {
 public:
  // Throws hopd::Error if the port cannot be had.
  PeerListener(zmq::context_t& context, const ClusterConfig& config);

  // Poll these sockets. When readable, the first needs `check_keys` and the second `receive`.
  void* key_socket() { return keys_.handle(); }
  void* message_socket() { return messages_.handle(); }

  void check_keys();

  struct Arrival {
    Rank rank;
    std::string connection;
    PeerMessage message;  // It has no body if it could not be parsed.
  };
  std::optional<Arrival> receive();

 private:
  const ClusterConfig& config_;
  zmq::socket_t keys_;
  zmq::socket_t messages_;
  std::set<std::string> refused_addresses_;
};

}  // namespace hopd::daemon
