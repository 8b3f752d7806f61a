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

  // To poll. The first calls for `check_keys`, the second for `receive`.
  void* key_socket() { return keys_.handle(); }
  void* message_socket() { return messages_.handle(); }

  void check_keys();

  struct Arrival {
    Rank rank;
    std::string connection;
    PeerMessage message;  // Without a body if it could not be read.
  };
  std::optional<Arrival> receive();

 private:
  const ClusterConfig& config_;
  zmq::socket_t keys_;
  zmq::socket_t messages_;
  std::set<std::string> refused_addresses_;
};

}  // namespace hopd::daemon
