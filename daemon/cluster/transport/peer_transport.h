#pragma once

#include <atomic>
#include <memory>
#include <thread>

#include "daemon/cluster/transport/environment.h"
#include "daemon/cluster/transport/peer_connection.h"
#include "daemon/cluster/transport/peer_listener.h"

namespace hopd::daemon {

// This daemon's connections to its peers, and the thread that serves them and calls the observer. A
// peer is connected when there is a connection each way.
class PeerTransport final : public Environment {
 public:
  explicit PeerTransport(const ClusterConfig& config);
  PeerTransport(const PeerTransport&) = delete;
  PeerTransport& operator=(const PeerTransport&) = delete;
  ~PeerTransport() override { stop(); }

  void start(Observer& observer);
  void stop();

  void send(Rank rank, PeerMessage message) override;

 private:
  struct Peer {
    std::unique_ptr<PeerConnection> outbound;
    Clock::time_point next_attempt;
    bool open = false;                   // `outbound` has completed its handshake.
    bool closed_without_reason = false;  // The last handshake failed, with no reason given.
    std::string connection;              // The inbound connection's id, if its Hello was accepted.
    bool refused = false;                // The peer's last Hello was refused.
    Clock::time_point last_message_at;
    bool connected = false;
  };

  void serve();
  void tick();
  void follow_outbound(Rank rank);
  void receive();
  void greet(Rank rank, std::string connection, const peers::HelloT* hello);
  void lose(Rank rank, const std::string& why);
  void disconnect(Rank rank, const std::string& why, Clock::duration pause);

  const ClusterConfig& config_;
  zmq::context_t context_;
  PeerListener listener_;
  std::vector<Peer> peers_;
  Clock::time_point last_tick_;
  TaskQueue tasks_;
  Observer* observer_ = nullptr;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace hopd::daemon
