#pragma once

#include <atomic>
#include <memory>
#include <thread>

#include "daemon/cluster/transport/peer_connection.h"
#include "daemon/cluster/transport/peer_listener.h"
#include "daemon/common/tasks.h"

namespace hopd::daemon {

// This daemon's connections to its peers, and the thread that serves them. A peer is connected when
// there is a connection each way. Meanwhile messages arrive once and in order; if one may have been
// lost, both ends get `on_lost`.
class PeerTransport {
 public:
  // These are called on the transport's thread, and must not wait.
  class Observer {
   public:
    virtual ~Observer() = default;
    virtual void on_connected(Rank rank) = 0;
    virtual void on_lost(Rank rank, const std::string& why) = 0;  // May repeat for a down rank.
    virtual void on_message(Rank rank, PeerMessage message) = 0;
    virtual void on_tick() = 0;  // It must send each peer something, as a sign of life.
  };

  explicit PeerTransport(const ClusterConfig& config);
  PeerTransport(const PeerTransport&) = delete;
  PeerTransport& operator=(const PeerTransport&) = delete;
  ~PeerTransport() { stop(); }

  void start(Observer& observer);
  void stop();

  // Any thread may call it. The message is dropped unless `rank` is connected or is this rank.
  void send(Rank rank, PeerMessage message);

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
