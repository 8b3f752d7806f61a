#pragma once

#include <condition_variable>
#include <map>
#include <mutex>

#include "daemon/cluster/membership/membership.h"
#include "daemon/cluster/transport/peer_transport.h"

namespace hopd::daemon {

// Questions to the ranks' keepers, this rank's included. A wait for an answer ends when the link to
// that rank does. Any thread may call it.
class Calls {
 public:
  Calls(Rank own, Links& links, const Membership& membership)
      : links_(links), membership_(membership), linked_(only(own)) {}

  // Dropping it discards the answer.
  struct Call {
    Rank rank;
    std::optional<peers::ReplyT> reply;
    bool lost = false;  // It was sent, and the link ended before the answer came.
  };
  using Pending = std::shared_ptr<Call>;

  Pending start(Rank rank, Letter letter);

  // Throws hopd::Error, naming the rank, if it refused or was lost.
  peers::ReplyT finish(const Pending& call);

  template <class Table>
  peers::ReplyT ask(Rank rank, Table table) {
    return finish(start(rank, letter_of(std::move(table))));
  }

  // Without a reply.
  template <class Table>
  void tell(Rank rank, Table table) {
    links_.send(rank, letter_of(std::move(table)));
  }

  void on_linked(Rank rank);
  void on_lost(Rank rank, const std::string& why);
  void on_reply(Rank rank, Letter letter);

 private:
  Links& links_;
  const Membership& membership_;
  std::mutex mutex_;
  std::condition_variable answered_;
  RankSet linked_;
  std::uint64_t last_call_ = 0;
  std::map<std::uint64_t, Pending> waiting_;
};

}  // namespace hopd::daemon
