#pragma once

#include <zmq.hpp>

#include <optional>
#include <set>

#include "daemon/cluster/transport/peer_message.h"
#include "daemon/common/config.h"

namespace hopd::daemon {

// The port on which peers reach this daemon. It admits only the listed keys, and a message's rank
// is that of the key it came under. One thread uses it.
class Gate {
 public:
  // Throws hopd::Error if the port cannot be had.
  Gate(zmq::context_t& context, const ClusterConfig& config);

  // To poll. The first calls for `check_keys`, the second for `receive`.
  void* key_socket() { return keys_.handle(); }
  void* letter_socket() { return letters_.handle(); }

  void check_keys();

  struct Arrival {
    Rank rank;
    std::string connection;
    Letter letter;  // Without a body if it could not be read.
  };
  std::optional<Arrival> receive();

 private:
  const ClusterConfig& config_;
  zmq::socket_t keys_;
  zmq::socket_t letters_;
  std::set<std::string> refused_addresses_;
};

}  // namespace hopd::daemon
