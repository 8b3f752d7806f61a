#pragma once

#include <condition_variable>
#include <map>
#include <mutex>

#include "daemon/cluster/membership/membership.h"
#include "daemon/cluster/transport/peer_transport.h"

namespace hopd::daemon {

// Remote calls to each rank's ManifestApplier, this rank's included. A wait for a reply ends when
// the connection to that rank is lost. Any thread may call it.
class PeerCalls {
 public:
  PeerCalls(Rank own, PeerTransport& transport, const Membership& membership)
      : transport_(transport), membership_(membership), connected_(only(own)) {}

  // A call in flight. The caller may drop it without waiting for the reply.
  struct Call {
    Rank rank;
    std::optional<peers::ReplyT> reply;
    bool lost = false;  // The call was sent, but the connection was lost before the reply.
  };
  using Pending = std::shared_ptr<Call>;

  Pending start(Rank rank, PeerMessage message);

  // Throws hopd::Error, naming the rank, if it refused or was lost.
  peers::ReplyT finish(const Pending& call);

  template <class Table>
  peers::ReplyT ask(Rank rank, Table table) {
    return finish(start(rank, message_of(std::move(table))));
  }

  // Sends a message that gets no reply.
  template <class Table>
  void tell(Rank rank, Table table) {
    transport_.send(rank, message_of(std::move(table)));
  }

  void on_connected(Rank rank);
  void on_lost(Rank rank, const std::string& why);
  void on_reply(Rank rank, PeerMessage message);

 private:
  PeerTransport& transport_;
  const Membership& membership_;
  std::mutex mutex_;
  std::condition_variable answered_;
  RankSet connected_;
  std::uint64_t last_call_ = 0;
  std::map<std::uint64_t, Pending> waiting_;
};

}  // namespace hopd::daemon
