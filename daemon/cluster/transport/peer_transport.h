#pragma once

#include <atomic>
#include <memory>
#include <thread>

#include "daemon/cluster/transport/peer_connection.h"
#include "daemon/cluster/transport/peer_listener.h"
#include "daemon/common/tasks.h"

namespace hopd::daemon {

// This daemon's links to its peers, and the thread that keeps them. A link is a connection each
// way. While it is up, letters arrive once and in order; where one may have been lost, both ends
// hear that the link was.
class Links {
 public:
  // Called on the links' thread. It must not wait.
  class Listener {
   public:
    virtual ~Listener() = default;
    virtual void on_linked(Rank rank) = 0;
    virtual void on_lost(Rank rank, const std::string& why) = 0;  // Also when only `why` is new.
    virtual void on_letter(Rank rank, Letter letter) = 0;
    virtual void on_tick() = 0;  // It must send each peer something, as a sign of life.
  };

  explicit Links(const ClusterConfig& config);
  Links(const Links&) = delete;
  Links& operator=(const Links&) = delete;
  ~Links() { stop(); }

  void start(Listener& listener);
  void stop();

  // From any thread. It is dropped unless the link is up, as that to this rank itself always is.
  void send(Rank rank, Letter letter);

 private:
  struct Peer {
    std::unique_ptr<Dial> dial;
    Clock::time_point next_dial;
    bool open = false;       // The dial has been admitted.
    bool hung_up = false;    // The last was not, and was not told why.
    std::string connection;  // The peer's own dial, if its Hello was accepted.
    bool refused = false;    // Its Hello was not.
    Clock::time_point heard;
    bool linked = false;
  };

  void serve();
  void tick();
  void follow_dial(Rank rank);
  void receive();
  void greet(Rank rank, std::string connection, const peers::HelloT* hello);
  void lose(Rank rank, const std::string& why);
  void hang_up(Rank rank, const std::string& why, Clock::duration pause);

  const ClusterConfig& config_;
  zmq::context_t context_;
  Gate gate_;
  std::vector<Peer> peers_;
  Clock::time_point last_tick_;
  Mailbox mailbox_;
  Listener* listener_ = nullptr;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace hopd::daemon
